from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class IngestionConfig(AppConfig):
    name = "sluice.ingestion"
    label = "sluice_ingestion"
    verbose_name = _("Sluice ingestion")
    default_auto_field = "django.db.models.BigAutoField"
