"""The queue's bookkeeping. It can be looked at, and only Sluice writes it."""

from typing import Any

from django.http import HttpRequest

from sluice.ingestion.admin.base import LongAdmin, Rows, ViewAdmin, register
from sluice.ingestion.models import Activity, Change, Ledger, Tally, Trash
from sluice.ingestion.staff import staff_of


@register(Ledger)
class LedgerAdmin(ViewAdmin):
    list_display = ("tenant", "documents", "passages", "stored_bytes", "active", "feed_number")
    list_select_related = ("tenant",)


@register(Change)
class ChangeAdmin(LongAdmin):
    list_display = ("number", "tenant", "created_at")
    list_select_related = ("tenant",)
    list_defer = ("documents", "passages")
    order_in_tenants = ("-tenant_id", "-number")


@register(Tally)
class TallyAdmin(ViewAdmin):
    list_display = ("source", "tenant", "state", "error_code", "documents")
    list_select_related = ("source", "tenant")


@register(Activity)
class ActivityAdmin(LongAdmin):
    list_display = ("period", "tenant", "started", "completed", "failed", "worked")
    list_select_related = ("tenant",)
    order_in_tenants = ("-tenant_id", "-pk")


@register(Trash)
class TrashAdmin(LongAdmin):
    """It belongs to no tenant, so it is for superusers."""

    list_filter = ()

    def get_queryset(self, request: HttpRequest) -> Rows:
        return Trash.objects.all() if self.has_view_permission(request) else Trash.objects.none()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return staff_of(request).is_superuser
