from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DashboardConfig(AppConfig):
    name = "sluice.dashboard"
    label = "sluice_dashboard"
    verbose_name = _("Sluice dashboard")
    default_auto_field = "django.db.models.BigAutoField"
