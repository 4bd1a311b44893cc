"""The queue's page, and finding a document from it."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from sluice.dashboard import listing
from sluice.dashboard.addresses import document_url, seen, source_urls, uuids
from sluice.dashboard.pages import asked, is_poll, page, show
from sluice.dashboard.queue.charts import charts
from sluice.dashboard.queue.selection import BACKLOG, Counts, Selection
from sluice.dashboard.queue.tenants import panel
from sluice.dashboard.reasons import cause_in_words, reasons
from sluice.dashboard.troubles import Troubles
from sluice.ingestion.models import RUNNING, Document, Source, State
from sluice.ingestion.staff import Staff

MAX_KEPT = 75
MAX_FOUND = 100


@page
def queue(request: HttpRequest, staff: Staff) -> HttpResponse:
    selection = Selection.of(request, staff)
    counts = selection.counts()
    troubles = Troubles(staff)
    context = {
        "title": _("Document Processing Queue"),
        "selection": selection,
        "counts": counts,
        "banners": troubles.banners(),
        "charts": charts(selection),
        "panel": panel(selection),
        **_rows(request, selection, troubles),
    }
    if selection.tab == "failed":
        context |= _failures(selection, counts)
    if not is_poll(request):
        sources = Source.objects.filter(tenant__in=selection.tenants()).order_by("code")
        context["tenants"] = list(staff.tenants().order_by("slug").values_list("slug", flat=True))
        context["sources"] = list(sources.values_list("code", flat=True).distinct())
    return show(request, "queue/page", context)


@page
def find(request: HttpRequest, staff: Staff) -> HttpResponse:
    wanted = asked(request, "q")
    documents = Document.objects.filter(Q(pk__in=uuids([wanted])) | Q(external_id=wanted))
    visible = Document.objects.filter(pk__in=seen(staff, documents)[:MAX_FOUND])
    found = list(visible.select_related("source", "tenant", "status"))
    if len(found) == 1:
        return redirect(document_url(found[0]))
    return show(request, "find", {"title": _("Find a document"), "wanted": wanted, "found": found})


def _rows(request: HttpRequest, selection: Selection, troubles: Troubles) -> dict[str, Any]:
    staff, failed = selection.staff, selection.tab == "failed"
    # Newer rows must not push those that the user is working with off the page.
    in_use = uuids(request.GET.getlist("keep")[:MAX_KEPT])
    listed = listing.newest(
        selection.statuses(),
        [State.FAILED] if failed else [*BACKLOG, *RUNNING],
        asked(request, "after"),
        keep=seen(staff, Document.objects.filter(pk__in=in_use)),
        costly=selection.named() or None,
    )
    why = reasons(listed.statuses, troubles)
    addresses = source_urls(staff, (status.source for status in listed.statuses))
    rows = [
        {
            "id": str(status.pk),
            "status": status,
            "name": status.document.name,
            "code": status.source.code,
            "tenant": status.source.tenant.slug,
            "source_url": addresses[status.source_id],
            "reason": why[status.pk],
            "may_retry": failed and staff.may_act(status.tenant_id),
        }
        for status in listed.statuses
    ]
    return {
        "rows": rows,
        "older": listed.older,
        "picking": any(row["may_retry"] for row in rows),
        "names_tenants": staff.sees_all or len(staff.roles) > 1,
    }


def _failures(selection: Selection, counts: Counts) -> dict[str, Any]:
    causes = [
        {"code": code, "label": cause_in_words(code), "count": count}
        for code, count in counts.causes.most_common()
        if code
    ]
    matching = counts.causes[selection.cause] if selection.cause else counts.failed
    staff = selection.staff
    acts_on_all = staff.is_superuser or not staff.sees_all and all(map(staff.may_act, staff.roles))
    return {"causes": causes, "matching": matching if acts_on_all and not selection.name else None}
