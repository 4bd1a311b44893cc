"""What operators do from the queue's page."""

import time
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from sluice.dashboard.addresses import uuids
from sluice.dashboard.pages import Done, change, is_scripted, moment_in, whole_number
from sluice.dashboard.queue.selection import Selection
from sluice.ingestion.errors import Conflict, Forbidden, Invalid, NotFound
from sluice.ingestion.models import Document, State, Tenant
from sluice.ingestion.queue.actions import act_on
from sluice.ingestion.staff import Staff
from sluice.ingestion.tenants import pause_tenant, resume_tenant

CHUNK = 1000
ROUND_SECONDS = 1.0
# Dismissing a failure is cancelling it.
ACTIONS = {"retry": "retry", "dismiss": "cancel"}


@change
def act_on_failures(request: HttpRequest, staff: Staff, action: str) -> Done:
    """On the row whose button was pressed, on those selected, or on all that match the address."""
    if "only" in request.POST:
        if not _on_chosen(staff, action, uuids([request.POST["only"]])):
            raise Conflict(_("That document is no longer among the failed."))
        return Done(_outcome(action, 1))
    if "all" in request.POST:
        return _on_matching(request, staff, action)
    ids = set(uuids(request.POST.getlist("id")))
    if not ids:
        raise Invalid(_("Select at least one document."))
    acted = _on_chosen(staff, action, list(ids))
    return Done(_outcome(action, acted, skipped=len(ids) - acted))


@change
def act_on_tenant(request: HttpRequest, staff: Staff, slug: str, action: str) -> Done:
    tenant = staff.tenants().filter(slug=slug).first()
    if tenant is None:
        raise NotFound(_("There is no such tenant."))
    staff.check_may_act(tenant)
    if action == "pause":
        pause_tenant(tenant)
        message = _("Paused %(tenant)s.") % {"tenant": tenant}
    else:
        resume_tenant(tenant)
        message = _("Resumed %(tenant)s.") % {"tenant": tenant}
    staff.log(tenant, message)
    return Done(message)


def _on_chosen(staff: Staff, action: str, ids: Sequence[UUID]) -> int:
    chosen = staff.visible(Document.objects.filter(pk__in=ids)).select_related("tenant", "status")
    by_tenant: dict[Tenant, list[Document]] = defaultdict(list)
    for document in chosen.defer("metadata"):
        staff.check_may_act(document.tenant)
        if document.status.state == State.FAILED:
            by_tenant[document.tenant].append(document)
    acted = 0
    for tenant, documents in by_tenant.items():
        acted += _act(tenant, action, [document.pk for document in documents])
        staff.log(documents, _("Retried.") if action == "retry" else _("Dismissed."))
    return acted


def _on_matching(request: HttpRequest, staff: Staff, action: str) -> Done:
    """Works tenant by tenant. A script is answered every second, and asks for the next round."""
    selection = Selection.of(request, staff)
    if not staff.operable(selection.tenants(), "pk").exists():
        raise Forbidden(_("Only a tenant's operators can do that."))
    # Whatever fails later, perhaps for the second time, is not what the user saw.
    until = moment_in(request.POST.get("until", "")) or timezone.now()
    acted = whole_number(request.POST.get("acted"))
    deadline = time.monotonic() + ROUND_SECONDS
    failing = selection.tallies().filter(state=State.FAILED).values("tenant")
    tenants = Tenant.objects.filter(pk__in=failing, pk__gte=whole_number(request.POST.get("from")))
    for tenant in staff.operable(tenants, "pk").order_by("pk"):
        matching = selection.statuses().filter(tenant=tenant)
        ids = matching.filter(state=State.FAILED, updated_at__lte=until).values_list(
            "pk", flat=True
        )
        while count := _act(tenant, action, list(ids[:CHUNK])):
            acted += count
            staff.log(tenant, _outcome(action, count))
            if is_scripted(request) and time.monotonic() > deadline:
                more = {"until": until.isoformat(), "acted": acted, "from": tenant.pk}
                return Done(_("Working: %(count)s so far…") % {"count": acted}, more=more)
    return Done(_outcome(action, acted))


def _act(tenant: Tenant, action: str, ids: Sequence[UUID]) -> int:
    return act_on(tenant, ACTIONS[action], ids=ids, status=State.FAILED).acted if ids else 0


def _outcome(action: str, acted: int, skipped: int = 0) -> str:
    if action == "retry":
        told = ngettext("%d document is queued again.", "%d documents are queued again.", acted)
    else:
        told = ngettext("%d failure is dismissed.", "%d failures are dismissed.", acted)
    if not skipped:
        return told % acted
    rest = ngettext("%d was no longer failed.", "%d were no longer failed.", skipped)
    return f"{told % acted} {rest % skipped}"
