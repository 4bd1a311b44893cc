"""The list of sources, and what a source's page shows."""

from collections import Counter, defaultdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sluice.dashboard import listing
from sluice.dashboard.addresses import source_at, source_urls, sources_at
from sluice.dashboard.forms import MetadataForm
from sluice.dashboard.pages import asked, is_poll, is_scripted, page, show, whole_number
from sluice.dashboard.source.answers import answer
from sluice.dashboard.source.conditions import Question
from sluice.dashboard.troubles import Troubles
from sluice.ingestion.conf import conf
from sluice.ingestion.models import RUNNING, Document, IndexingStatus, Source, State, Sync, Tally
from sluice.ingestion.staff import Staff, admin_site
from sluice.ingestion.syncing import describe_sync

# What the tallies count
STATES = (State.COMPLETED, State.WAITING, State.FAILED, State.PAUSED, State.CANCELLED)
SYNC_STATES = {
    "idle": gettext_lazy("Idle"),
    "waiting": gettext_lazy("Waiting"),
    "running": gettext_lazy("Running"),
    "failed": gettext_lazy("Failed"),
}
SYNC_COUNTS = {
    "created": gettext_lazy("Added"),
    "replaced": gettext_lazy("Replaced"),
    "metadata_updated": gettext_lazy("New metadata"),
    "unchanged": gettext_lazy("Unchanged"),
    "deleted": gettext_lazy("Deleted"),
    "failed": gettext_lazy("Not synced"),
}


@page
def sources(request: HttpRequest, staff: Staff) -> HttpResponse:
    found = staff.visible(Source.objects.select_related("tenant"))
    if q := asked(request, "q"):
        found = found.filter(Q(code__icontains=q) | Q(name__icontains=q) | Q(tenant__slug=q))
    return _choice(request, staff, found)


@page
def source(request: HttpRequest, staff: Staff, code: str) -> HttpResponse:
    question = Question.of(request)
    candidates = sources_at(staff, code, question.tenant)
    if candidates[:2].count() > 1:
        return _choice(request, staff, candidates, shared_code=code)
    found = source_at(staff, code, question.tenant)
    may_read, may_act = staff.may_read(found.tenant), staff.may_act(found.tenant)
    context = {
        "title": found.name or found.code,
        "source": found,
        "question": question,
        "may_read": may_read,
        "may_act": may_act,
        "banners": Troubles(staff).banners(),
        "sync": _sync(found),
    }
    if not (question.conditions or question.words):
        context |= _documents(found, asked(request, "state"), asked(request, "after"))
    elif not may_read:
        raise PermissionDenied
    if may_read:
        context |= answer(found, question, asked(request, "after"), polled=is_poll(request))
    if may_act and not is_scripted(request):
        context |= {"form": MetadataForm(found, {}), "max_bytes": conf().MAX_FILE_BYTES}
        context["settings_url"] = _admin_url(request, "change", found)
    return show(request, "source/page", context)


def _choice(
    request: HttpRequest, staff: Staff, found: QuerySet[Source], shared_code: str = ""
) -> HttpResponse:
    start = whole_number(asked(request, "after"))
    end = start + listing.PAGE_SIZE
    listed = list(found.defer("fields").order_by("tenant__slug", "code")[start : end + 1])
    counts, addresses = _counts(listed), source_urls(staff, listed)
    rows = [
        {
            "source": each,
            "url": addresses[each.pk],
            "documents": counts[each.pk].total(),
            "waiting": counts[each.pk][State.WAITING] + counts[each.pk][State.PAUSED],
            "failed": counts[each.pk][State.FAILED],
        }
        for each in listed[: listing.PAGE_SIZE]
    ]
    context = {
        "title": _("Sources"),
        "rows": rows,
        "older": end if len(listed) > listing.PAGE_SIZE else None,
        "shared_code": shared_code,
        "add_url": _admin_url(request, "add"),
    }
    return show(request, "source/list", context)


def _counts(sources: list[Source]) -> dict[int, Counter[str]]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    tallies = Tally.objects.filter(source__in=sources)
    for source_id, state, documents in tallies.values_list("source", "state", "documents"):
        counts[source_id][state] += documents
    return counts


def _documents(source: Source, state: str, after: str) -> dict[str, Any]:
    """All of them, the newest first; or those in one state, the last updated first."""
    counts = _counts([source])[source.pk]
    chosen = state if state in STATES else ""
    chips = [("", _("All"), counts.total())]
    chips += [(s.value, str(s.label), counts[s]) for s in STATES if counts[s] or s == chosen]
    older: object
    if chosen:
        states = [chosen, *RUNNING] if chosen == State.WAITING else [chosen]
        listed = listing.newest(IndexingStatus.objects.filter(source=source), states, after)
        documents, older = [status.document for status in listed.statuses], listed.older
    else:
        newest = Document.objects.filter(source=source).select_related("status").defer("metadata")
        if last := whole_number(after):
            newest = newest.filter(number__lt=last)
        documents = list(newest.order_by("-number")[: listing.PAGE_SIZE + 1])
        older = documents[-2].number if len(documents) > listing.PAGE_SIZE else None
    return {
        "documents": documents[: listing.PAGE_SIZE],
        "older": older,
        "states": [
            {"state": value, "label": label, "count": count, "chosen": value == chosen}
            for value, label, count in chips
        ],
    }


def _sync(source: Source) -> dict[str, Any] | None:
    sync = Sync.objects.filter(source=source).select_related("source").first()
    if sync is None:
        return None
    told = describe_sync(sync)
    changes = [(label, n) for key, label in SYNC_COUNTS.items() if (n := told["counts"][key])]
    return told | {"label": SYNC_STATES[told["state"]], "changes": changes}


def _admin_url(request: HttpRequest, action: str, source: Source | None = None) -> str | None:
    site = admin_site()
    if not site.is_registered(Source):
        return None
    admin = site.get_model_admin(Source)
    name = f"admin:{Source._meta.app_label}_source_{action}"
    if source is None:
        return reverse(name, current_app=site.name) if admin.has_add_permission(request) else None
    permitted = admin.has_change_permission(request, source)
    return reverse(name, args=[source.pk], current_app=site.name) if permitted else None
