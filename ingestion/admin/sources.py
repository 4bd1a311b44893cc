"""Sources and their syncs."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, Subquery, Sum
from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.admin.base import EditAdmin, LongAdmin, Rows, links, register
from sluice.ingestion.admin.forms import RecordForm
from sluice.ingestion.admin.lists import SourceFilter, TenantFilter
from sluice.ingestion.errors import Conflict
from sluice.ingestion.models import Document, IndexingStatus, Source, Sync, SyncItem, Tally, Tenant
from sluice.ingestion.staff import staff_of


def page_url(name: str, *parts: object) -> str:
    """A page of the dashboard, or nothing on a site without it."""
    try:
        return reverse(f"sluice:dashboard-{name}", args=parts)
    except NoReverseMatch:
        return ""


@register(Source)
class SourceAdmin(EditAdmin):
    list_display = ("code", "name", "tenant", "kind", "document_count", "created_at")
    list_select_related = ("tenant",)
    ordering = ("tenant_id", "code")
    search_fields = ("code", "name", "=tenant__slug")
    autocomplete_fields = ("tenant",)
    add_fields = ("tenant", "code", "name", "chunk_size", "chunk_overlap")
    fields = (*add_fields, "kind", "document_count", "created_at", "related")
    readonly_fields = ("tenant", "code", "kind", "document_count", "created_at", "related")

    def get_queryset(self, request: HttpRequest) -> Rows:
        tallies = Tally.objects.filter(source=OuterRef("pk")).values("source")
        total = Subquery(tallies.annotate(all=Sum("documents")).values("all"))
        rows: Rows = super().get_queryset(request).annotate(document_count=total)
        return rows

    @admin.display(description=_("documents"))
    def document_count(self, source: Any) -> int:
        return int(source.document_count or 0)

    @admin.display(description=_("See its"))
    def related(self, source: Source) -> str:
        return links((Document, {"source": source.pk}), (IndexingStatus, {"source": source.pk}))

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        url = obj and page_url("source", obj.code)
        return f"{url}?tenant={obj.tenant.slug}" if url else None

    def create(self, request: HttpRequest, values: dict[str, Any]) -> Source:
        from sluice.ingestion.sources import create_source

        return create_source(**values)

    def change(self, request: HttpRequest, row: Source, values: dict[str, Any]) -> None:
        from sluice.ingestion.sources import change_source

        change_source(row.tenant, row, **values)

    def documents_in(self, rows: Sequence[Any]) -> int:
        return sum(map(self.document_count, rows))


def _kinds() -> list[tuple[str, str]]:
    from sluice.ingestion.syncing import connector_kinds

    return [(kind, kind) for kind in connector_kinds()]


class SyncForm(RecordForm):
    new_secret = forms.CharField(
        label=_("Secret"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text=_("Such as a Notion token. It is never shown. Leave it empty to keep it."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_secret"].show_hidden_initial = False  # it would echo what was typed
        if "options" in self.fields:
            self.fields["options"].required = False
            self.fields["options"].help_text = _('As JSON, such as {"path": "/srv/files"}.')


class NewSyncForm(SyncForm):
    code = forms.SlugField(label=_("Source"), help_text=_("Its code."))
    kind = forms.ChoiceField(label=_("Kind"), choices=_kinds)


def _set_sync(request: HttpRequest, tenant: Tenant, code: str, values: dict[str, Any]) -> Sync:
    from sluice.ingestion.syncing import set_sync

    return set_sync(
        tenant,
        code,
        kind=values["kind"],
        options=values["options"] or {},
        secret=values.get("new_secret") or None,
        every_minutes=values["every_minutes"],
        trusted=staff_of(request).is_superuser,
    )


@register(Sync)
class SyncAdmin(EditAdmin):
    list_display = ("source", "tenant", "connector", "due_at", "succeeded_at", "error_code")
    list_select_related = ("source", "tenant")
    ordering = ("tenant_id", "pk")
    autocomplete_fields = ("tenant",)
    add_fields = ("tenant", "code", "kind", "options", "new_secret", "every_minutes")
    readonly_fields = (
        *("source", "connector", "due_at", "started_at", "finished_at", "succeeded_at"),
        *("counts", "error_code", "error_message", "problems"),
    )
    fields = ("source", "connector", "options", "new_secret", "every_minutes", *readonly_fields[2:])
    content_fields = ("options",)
    actions = ("run",)

    @admin.display(description=_("kind"))
    def connector(self, sync: Sync) -> str:
        return sync.source.kind

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        hidden = None if self.has_change_permission(request, obj) else "new_secret"
        return [name for name in super().get_fields(request, obj) if name != hidden]

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        return super().get_form(
            request, obj, change, form=SyncForm if obj else NewSyncForm, **kwargs
        )

    def create(self, request: HttpRequest, values: dict[str, Any]) -> Sync:
        tenant, code = values["tenant"], values["code"]
        if Sync.objects.filter(tenant=tenant, source__code=code).exists():
            raise Conflict(gettext("This source has a sync already."), path="code")
        return _set_sync(request, tenant, code, values)

    def change(self, request: HttpRequest, row: Sync, values: dict[str, Any]) -> None:
        stored = {
            "kind": row.source.kind,
            "options": row.options,
            "every_minutes": row.every_minutes,
        }
        _set_sync(request, row.tenant, row.source.code, stored | values)

    def delete_model(self, request: HttpRequest, obj: Sync) -> None:
        from sluice.ingestion.syncing import remove_sync

        remove_sync(obj.tenant, obj.source)

    @admin.action(description=_("Run selected syncs now"), permissions=["operate"])
    def run(self, request: HttpRequest, rows: Rows) -> None:
        from sluice.ingestion.syncing import sync_now

        self.act(request, rows, lambda sync: sync_now(sync.tenant, sync.source), gettext("Queued"))


@register(SyncItem)
class SyncItemAdmin(LongAdmin):
    tenant_path = "sync__tenant"
    source_path = "sync__source"
    is_content = True
    list_display = ("external_id", "sync", "run", "due")
    list_select_related = ("sync__source",)
    list_filter = (TenantFilter, SourceFilter)
    order_in_tenants = ("sync_id", "external_id")
