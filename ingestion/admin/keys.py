from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.admin.base import EditAdmin, Rows, register
from sluice.ingestion.admin.forms import JsonField
from sluice.ingestion.errors import Conflict
from sluice.ingestion.models import ApiKey
from sluice.ingestion.staff import staff_of

LAST_FORM = "sluice_last_key_form"


class CodesField(forms.CharField):
    def clean(self, value: Any) -> list[str] | None:
        typed = super().clean(value)
        return typed.replace(",", " ").split() if typed else None


@register(ApiKey)
class ApiKeyAdmin(EditAdmin):
    """What a key may reach is fixed when it is made. It is revoked, never deleted."""

    list_display = ("__str__", "name", "tenant", "access", "is_scoped", "is_live", "created_at")
    list_select_related = ("tenant",)
    ordering = ("-pk",)
    search_fields = ("name", "^prefix")
    autocomplete_fields = ("tenant",)
    add_fields = (
        "tenant",
        "name",
        "access",
        "scope_sources",
        "scope_filter",
        "requests_per_minute",
    )
    fields = (*add_fields, "created_at", "revoked_at")
    readonly_fields = tuple(set(fields) - {"name", "requests_per_minute"})
    content_fields = ("scope_filter",)
    actions = ("revoke",)

    @admin.display(description=_("scope"))
    def is_scoped(self, key: ApiKey) -> str:
        whole = key.scope_sources is None and key.scope_filter is None
        return gettext("Whole tenant") if whole else gettext("Limited")

    @admin.display(description=_("in force"), boolean=True)
    def is_live(self, key: ApiKey) -> bool:
        return key.revoked_at is None

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        limit = () if staff_of(request).is_superuser else ("requests_per_minute",)
        return super().get_readonly_fields(request, obj) + limit

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "scope_sources":
            return CodesField(
                label=_("Only these sources"),
                required=False,
                help_text=_("Their codes, separated by commas. Leave it empty for all."),
                widget=forms.TextInput({"class": "vTextField"}),
            )
        if db_field.name == "scope_filter":
            return JsonField(
                label=_("Only documents that match"),
                required=False,
                help_text=_("A filter as JSON, on built-in keys and keyword fields."),
                widget=forms.Textarea({"class": "vLargeTextField", "rows": 4}),
            )
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def create(self, request: HttpRequest, values: dict[str, Any]) -> ApiKey:
        from sluice.ingestion.tenants import create_key

        # Each showing of a form has a token of its own, which a reload of the answer sends again.
        token = request.POST.get("csrfmiddlewaretoken")
        if token and token == request.session.get(LAST_FORM):
            raise Conflict(gettext("This form has already made a key. Save it to make another."))
        key, vars(request)["_sluice_secret"] = create_key(**values)
        request.session[LAST_FORM] = token
        return key

    def change(self, request: HttpRequest, row: ApiKey, values: dict[str, Any]) -> None:
        ApiKey.objects.filter(pk=row.pk).update(**values)

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: Any = None
    ) -> HttpResponse:
        # Not a redirect with a message, which would put the secret in a cookie or the session.
        request.current_app = self.admin_site.name
        context = self.admin_site.each_context(request) | {
            "title": gettext("Your new API key"),
            "opts": self.opts,
            "key": obj,
            "secret": vars(request).pop("_sluice_secret"),
        }
        return TemplateResponse(request, "sluice/admin/new_key.html", context)

    @admin.action(description=_("Revoke selected keys"), permissions=["operate"])
    def revoke(self, request: HttpRequest, rows: Rows) -> None:
        from sluice.ingestion.tenants import revoke_key

        self.act(request, rows, revoke_key, gettext("Revoked"))
