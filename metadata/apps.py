from importlib import import_module

from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.rules import install
from sluice.metadata.checks import check_set_up


class MetadataConfig(AppConfig):
    name = "sluice.metadata"
    label = "sluice_metadata"
    verbose_name = _("Sluice metadata")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        install("sluice.metadata.rules.RULES")
        import_module("sluice.metadata.receivers")
        import_module("sluice.metadata.search.upkeep")
        checks.register(check_set_up, "sluice")
