"""Adds the declared fields to a source's page in the admin."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.admin import sources
from sluice.ingestion.admin.base import register
from sluice.ingestion.admin.forms import JsonField, RecordForm
from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models import Source
from sluice.ingestion.staff import admin_site, staff_of

admin_site().unregister(Source)


class SourceForm(RecordForm):
    schema = JsonField(
        label=_("Declared fields"),
        required=False,
        help_text=_('A list such as [{"key": "team", "type": "keyword"}], or a JSON Schema.'),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["schema"] = self.instance.fields


@register(Source)
class SourceAdmin(sources.SourceAdmin):
    form = SourceForm

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = super().get_fields(request, obj)
        if obj is None or not staff_of(request).may_read(obj.tenant_id):
            return fields
        return [*fields, "schema" if self.has_change_permission(request, obj) else "fields"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*super().get_readonly_fields(request, obj), "fields")

    def create(self, request: HttpRequest, values: dict[str, Any]) -> Source:
        del values["schema"]  # it is offered once the source exists
        return super().create(request, values)

    def change(self, request: HttpRequest, row: Source, values: dict[str, Any]) -> None:
        # Only a form that shows the field can mean to empty it.
        if "schema" in values and "schema" in request.POST:
            self._declare(request, row, values["schema"] or [])
        values.pop("schema", None)
        super().change(request, row, values)

    def _declare(self, request: HttpRequest, source: Source, sent: Any) -> None:
        from sluice.metadata.schemas import set_schema

        try:
            schema = set_schema(source.tenant, source, sent)
        except SluiceError as error:
            error.path = "schema"
            raise
        if schema.misfit_count:
            warning = gettext("Documents that don't fit these fields: %d. No value is lost.")
            self.message_user(request, warning % schema.misfit_count, messages.WARNING)
