"""Documents, their places in the queue, and what processing made of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.admin.base import EditAdmin, LongAdmin, Rows, links, register
from sluice.ingestion.admin.lists import DocumentFilter, SourceFilter, StateFilter, TenantFilter
from sluice.ingestion.admin.sources import page_url
from sluice.ingestion.cleaning import clean_metadata
from sluice.ingestion.edits import rebased
from sluice.ingestion.models import Attempt, Document, IndexingStatus, Passage, Version
from sluice.ingestion.staff import staff_of

SHOWN_CHARACTERS = 5000


def _action(name: str, label: Any, done: Any, do: Callable[[Document], object]) -> Any:
    def action(pages: Any, request: HttpRequest, rows: Rows) -> None:
        pages.act(request, rows, lambda row: do(pages.logged_as(row)), str(done))

    action.__name__ = name
    return admin.action(action, description=label, permissions=["operate"])


def _queue_action(name: str, label: Any, done: Any) -> Any:
    def do(document: Document) -> None:
        from sluice.ingestion.queue import actions

        getattr(actions, name)(document.tenant, document.pk)

    return _action(name, label, done, do)


def _update(document: Document, **values: Any) -> None:
    from sluice.ingestion.documents import update

    update(document.tenant, document.pk, **values)


ACTIONS = (
    _queue_action("retry", _("Retry"), _("Retried")),
    _queue_action("pause", _("Pause"), _("Paused")),
    _queue_action("resume", _("Resume"), _("Resumed")),
    _queue_action("cancel", _("Cancel or dismiss"), _("Cancelled")),
    _queue_action("reindex", _("Re-index"), _("Queued to be indexed again")),
    _action("enable", _("Enable"), _("Enabled"), lambda each: _update(each, enabled=True)),
    _action("disable", _("Disable"), _("Disabled"), lambda each: _update(each, enabled=False)),
)


class _ByDocument(LongAdmin):
    """Rows that are found by their document."""

    document_path = "document"
    search_fields = ("pk",)  # shows the box
    search_help_text = _("A document's whole UUID or external id.")

    def get_search_results(self, request: HttpRequest, queryset: Rows, search_term: str) -> Any:
        if not (term := search_term.replace("\0", " ").strip()):
            return queryset, False
        named = list(Document.objects.filter(external_id=term).values_list("pk", flat=True))
        with suppress(ValueError):
            named.append(UUID(term))
        return queryset.filter(**{f"{self.document_path}__in": named}), False


@register(Document)
class DocumentAdmin(_ByDocument, EditAdmin):
    document_path, source_path = "pk", "source"
    list_display = ("name", "tenant", "source", "state", "enabled", "updated_at")
    list_select_related = ("tenant", "source", "status")
    list_filter = (TenantFilter, SourceFilter)
    list_defer = ("metadata", "front_matter", "file_properties", "warnings")
    readonly_fields = (
        *("id", "tenant", "source", "external_id", "state", "media_type", "stored"),
        *("passage_count", "file_properties", "warnings", "created_at", "updated_at", "related"),
    )
    fields = ("name", "enabled", "metadata", *readonly_fields)
    content_fields = ("metadata", "file_properties")
    actions = ACTIONS

    def list_order(self, chosen: set[str]) -> Sequence[str]:
        if "source" in chosen:
            return ["-number"]
        return ["-tenant_id", "-number"] if chosen else ["-pk"]

    @admin.display(description=_("state"))
    def state(self, document: Document) -> str:
        label, cause = document.status.get_state_display(), document.status.error_code
        return f"{label} ({cause})" if cause else label

    @admin.display(description=_("size"))
    def stored(self, document: Document) -> str:
        return filesizeformat(document.size)

    @admin.display(description=_("See its"))
    def related(self, document: Document) -> str:
        return links(*((model, {"document": document.pk}) for model in (Attempt, Version, Passage)))

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return obj and page_url("document", obj.source.code, obj.pk) or None

    def change(self, request: HttpRequest, row: Document, values: dict[str, Any]) -> None:
        from sluice.ingestion.api.bodies import read_json
        from sluice.ingestion.documents import edit_many

        if "metadata" in values:
            typed, shown = values.pop("metadata"), request.POST.get("initial-metadata")
            before = clean_metadata(read_json(shown)) if shown else row.metadata
            after = clean_metadata({} if typed is None else typed)
            edit_many(row.tenant, [row.number], lambda now: rebased(before, after, now.metadata))
        if values:
            _update(row, **values)


@register(IndexingStatus)
class StatusAdmin(_ByDocument):
    source_path = "source"
    list_display = ("document", "tenant", "source", "state", "attempts", "error_code", "updated_at")
    list_select_related = ("document", "tenant", "source")
    list_filter = (StateFilter, TenantFilter, SourceFilter)
    list_defer = ("document__metadata", "document__front_matter")
    fields = (
        *("document", "tenant", "source", "state", "attempts", "tries", "progress", "error_code"),
        *("error_message", "not_before", "queued_at", "started_at", "finished_at", "updated_at"),
    )
    actions = ACTIONS

    def list_order(self, chosen: set[str]) -> Sequence[str]:
        if "source" in chosen:
            return ["-state", "-updated_at", "-pk"]
        if "tenant" in chosen:
            return ["-tenant_id", "-state", "-not_before", "-position"]
        return ["-updated_at", "-pk"] if chosen else ["-pk"]

    def logged_as(self, row: IndexingStatus) -> Document:
        return row.document


class _OfDocument(_ByDocument):
    tenant_path = "document__tenant"
    list_select_related = ("document",)
    list_filter = (TenantFilter, DocumentFilter)
    list_defer: Sequence[str] = ("document__metadata", "document__front_matter")
    order_in_tenants = ("-document__tenant_id", "-document__number", "-pk")


@register(Attempt)
class AttemptAdmin(_OfDocument):
    list_display = ("document", "outcome", "error_code", "started_at", "finished_at")
    list_defer = (*_OfDocument.list_defer, "traceback")
    fields = (*list_display, "seconds", "error_message")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.fields, "trace") if staff_of(request).sees_tracebacks else self.fields

    @admin.display(description=_("traceback"))
    def trace(self, attempt: Attempt) -> str:
        return format_html("<pre>{}</pre>", attempt.traceback)


@register(Version)
class VersionAdmin(_OfDocument):
    is_content = True
    list_display = ("file_name", "document", "size", "passage_count", "embedder", "created_at")
    list_defer = (*_OfDocument.list_defer, "text", "findings")
    fields = (*list_display, "chunk_size", "chunk_overlap", "content_hash", "beginning")

    @admin.display(description=_("text"))
    def beginning(self, version: Version) -> str:
        cut = len(version.text) > SHOWN_CHARACTERS
        return version.text[:SHOWN_CHARACTERS] + "…" * cut


@register(Passage)
class PassageAdmin(_ByDocument):
    tenant_path, document_path = "version__document__tenant", "version__document"
    is_content = True
    list_display = ("__str__", "version", "ordinal", "page")
    list_select_related = ("version",)
    list_filter = (TenantFilter, DocumentFilter)
    list_defer = ("vector", "version__text", "version__findings")
    order_in_tenants = (f"-{tenant_path}_id", f"-{document_path}__number", "version_id", "ordinal")
    fields = ("version", "ordinal", "page", "headings", "start", "end", "text")
