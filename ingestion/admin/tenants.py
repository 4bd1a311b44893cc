"""Plans, tenants and their members. They decide who gets what, so operators can't change them."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db.models import Sum
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.admin.base import EditAdmin, Rows, links, register
from sluice.ingestion.models import (
    ApiKey,
    Document,
    IndexingStatus,
    Ledger,
    Member,
    Plan,
    Source,
    Tenant,
)
from sluice.ingestion.staff import staff_of

SHARES = ("weight", "concurrency", "burst", "queue")
QUOTAS = ("max_documents", "max_bytes", "max_passages", "max_batch", "max_backlog")


@register(Plan)
class PlanAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Plans belong to no tenant, so Django's own permissions apply."""

    list_display = ("name", "is_default", *SHARES, "max_documents")
    ordering = ("name",)
    fieldsets = (
        (None, {"fields": ("name", "is_default")}),
        (_("Share of the workers"), {"fields": SHARES}),
        (_("Quotas"), {"fields": QUOTAS, "description": _("An empty quota sets no limit.")}),
    )

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "queue":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        # No worker could serve a queue that isn't configured.
        names = [(name, name) for name in getattr(settings, "RQ_QUEUES", {})]
        return forms.ChoiceField(
            label=db_field.verbose_name, choices=names, initial=db_field.default
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would name the tenants that are on the plan, whoever asks."""
        rows = list(objs)
        used = Tenant.objects.filter(plan__in=rows).count()
        in_the_way = [gettext("Tenants on this plan: %d") % used] if used else []
        return (
            [str(row) for row in rows],
            {self.opts.verbose_name_plural: len(rows)},
            set(),
            in_the_way,
        )


class _SuperuserAdmin(EditAdmin):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return staff_of(request).is_superuser


@register(Tenant)
class TenantAdmin(_SuperuserAdmin):
    tenant_path = "pk"
    list_display = ("slug", "name", "plan", "is_running", "document_count", "stored", "created_at")
    list_select_related = ("plan", "ledger")
    list_filter = ()
    ordering = ("slug",)
    search_fields = ("slug", "name")
    add_fields = ("slug", "name", "plan", "weight", "concurrency")
    readonly_fields = ("is_running", "document_count", "stored", "created_at", "related")
    fields = add_fields + readonly_fields
    actions = ("pause", "resume")

    @admin.display(description=_("being served"), boolean=True, ordering="-paused")
    def is_running(self, tenant: Tenant) -> bool:
        return not tenant.paused

    @admin.display(description=_("documents"), ordering="ledger__documents")
    def document_count(self, tenant: Tenant) -> int:
        return tenant.ledger.documents if hasattr(tenant, "ledger") else 0

    @admin.display(description=_("stored"), ordering="ledger__stored_bytes")
    def stored(self, tenant: Tenant) -> str:
        return filesizeformat(tenant.ledger.stored_bytes if hasattr(tenant, "ledger") else 0)

    @admin.display(description=_("See its"))
    def related(self, tenant: Tenant) -> str:
        kinds = (Source, Document, IndexingStatus, Member, ApiKey)
        return links(*((model, {"tenant": tenant.slug}) for model in kinds))

    def create(self, request: HttpRequest, values: dict[str, Any]) -> Tenant:
        from sluice.ingestion.tenants import create_tenant

        return create_tenant(**values)

    def change(self, request: HttpRequest, row: Tenant, values: dict[str, Any]) -> None:
        from sluice.ingestion.tenants import change_tenant

        change_tenant(row, **values)

    def documents_in(self, rows: Sequence[Any]) -> int:
        return Ledger.objects.filter(tenant__in=rows).aggregate(all=Sum("documents"))["all"] or 0

    @admin.action(description=_("Pause selected tenants"), permissions=["operate"])
    def pause(self, request: HttpRequest, rows: Rows) -> None:
        from sluice.ingestion.tenants import pause_tenant

        self.act(request, rows, pause_tenant, gettext("Paused"))

    @admin.action(description=_("Resume selected tenants"), permissions=["operate"])
    def resume(self, request: HttpRequest, rows: Rows) -> None:
        from sluice.ingestion.tenants import resume_tenant

        self.act(request, rows, resume_tenant, gettext("Resumed"))


@register(Member)
class MemberAdmin(_SuperuserAdmin):
    list_display = ("user", "tenant", "role")
    list_select_related = ("user", "tenant")
    ordering = ("tenant__slug", "pk")
    fields = add_fields = ("tenant", "user", "role")
    readonly_fields = ("tenant", "user")
    raw_id_fields = ("user",)

    def get_autocomplete_fields(self, request: HttpRequest) -> tuple[str, ...]:
        users = get_user_model()
        site = self.admin_site
        searchable = site.is_registered(users) and site.get_model_admin(users).search_fields
        return ("tenant", "user") if searchable else ("tenant",)

    def create(self, request: HttpRequest, values: dict[str, Any]) -> Member:
        return Member.objects.create(**values)

    def change(self, request: HttpRequest, row: Member, values: dict[str, Any]) -> None:
        Member.objects.filter(pk=row.pk).update(**values)
