from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.checks import check_set_up


class IngestionConfig(AppConfig):
    name = "sluice.ingestion"
    label = "sluice_ingestion"
    verbose_name = _("Sluice ingestion")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_set_up, "sluice")
