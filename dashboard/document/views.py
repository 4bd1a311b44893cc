"""What a document's page shows, and its file."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import FileResponse, HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from sluice.dashboard.addresses import document_at, source_urls
from sluice.dashboard.forms import MetadataForm
from sluice.dashboard.pages import asked, is_poll, page, show, whole_number
from sluice.dashboard.reasons import cause_in_words, reasons
from sluice.dashboard.troubles import Troubles
from sluice.ingestion.downloads import attachment
from sluice.ingestion.models import RUNNING, Attempt, Document, Passage, State
from sluice.ingestion.queue.actions import allowed
from sluice.ingestion.staff import Staff

PASSAGES = 20
ATTEMPTS = 50
ACTIONS = {
    "retry": _("Retry"),
    "resume": _("Resume"),
    "pause": _("Pause"),
    "cancel": _("Cancel"),
    "reindex": _("Re-index"),
}


@page
def document(request: HttpRequest, staff: Staff, code: str, id: str) -> HttpResponse:
    found = document_at(staff, code, id)
    status = found.status
    found.source.tenant, status.source = found.tenant, found.source
    troubles = Troubles(staff)
    labels = ACTIONS | ({"cancel": _("Dismiss")} if status.state == State.FAILED else {})
    context = {
        "title": found.name,
        "document": found,
        "status": status,
        "reason": reasons([status], troubles)[status.pk],
        "banners": troubles.banners(),
        "source_url": source_urls(staff, [found.source])[found.source_id],
        "actions": {name: label for name, label in labels.items() if name in allowed(status.state)},
        "attempts": _attempts(found, staff),
        "may_act": staff.may_act(found.tenant),
        "may_read": staff.may_read(found.tenant),
    }
    if staff.may_read(found.tenant):
        context |= _passages(found, whole_number(asked(request, "after")))
        context["properties"] = list(found.file_properties.items())
        if not is_poll(request):
            context["form"] = MetadataForm(
                found.source, found.metadata, locked=not context["may_act"]
            )
    return show(request, "document/page", context)


@page
def download(request: HttpRequest, staff: Staff, code: str, id: str) -> FileResponse:
    found = document_at(staff, code, id)
    if not staff.may_read(found.tenant):
        raise PermissionDenied
    return attachment(found)


def _attempts(document: Document, staff: Staff) -> list[dict[str, Any]]:
    history = Attempt.objects.filter(document=document).order_by("-pk")
    return [
        {
            "attempt": attempt,
            "cause": cause_in_words(attempt.error_code),
            "stages": [(s.label, attempt.seconds[s]) for s in RUNNING if s in attempt.seconds],
            "traceback": attempt.traceback if staff.sees_tracebacks else "",
        }
        for attempt in history[:ATTEMPTS]
    ]


def _passages(document: Document, after: int) -> dict[str, Any]:
    """`after` counts the passages on earlier pages."""
    if document.published_id is None:
        return {}
    passages = Passage.objects.filter(version_id=document.published_id, ordinal__gte=after)
    following = after + PASSAGES
    return {
        "passages": passages.defer("vector").order_by("ordinal")[:PASSAGES],
        "older": following if following < document.passage_count else None,
    }
