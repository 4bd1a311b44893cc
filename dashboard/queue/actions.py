"""What operators do from the queue's page."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from sluice.dashboard.addresses import seen, uuids
from sluice.dashboard.pages import Done, change, is_scripted, moment_in, whole_number
from sluice.dashboard.queue.selection import Selection
from sluice.ingestion.errors import Conflict, Forbidden, Invalid, NotFound
from sluice.ingestion.models import Document, State, Tenant
from sluice.ingestion.queue.actions import act_on_numbers
from sluice.ingestion.staff import Staff
from sluice.ingestion.tenants import pause_tenant, resume_tenant
from sluice.ingestion.writing import writing

CHUNK = 500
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
    chosen = Document.objects.filter(pk__in=seen(staff, Document.objects.filter(pk__in=ids)))
    by_tenant: dict[Tenant, list[UUID]] = defaultdict(list)
    for document in chosen.select_related("tenant").defer("metadata"):
        staff.check_may_act(document.tenant)
        by_tenant[document.tenant].append(document.pk)
    acted = 0
    for tenant, its_own in by_tenant.items():
        # Chosen under the lock, so that Dismiss can't cancel what another has just retried.
        with writing(tenant):
            documents = Document.objects.filter(pk__in=its_own).select_related("status")
            failed = [each for each in documents if each.status.state == State.FAILED]
            acted += act_on_numbers(tenant, ACTIONS[action], [each.number for each in failed])
        staff.log(failed, _("Retried.") if action == "retry" else _("Dismissed."))
    return acted


def _on_matching(request: HttpRequest, staff: Staff, action: str) -> Done:
    """Works tenant by tenant. A script is answered every second, and asks for the next round."""
    selection = Selection.of(request, staff)
    if not staff.operable(selection.tenants(), "pk").exists():
        raise Forbidden(_("Only a tenant's operators can do that."))
    # Whatever fails later, perhaps for the second time, is not what the user saw.
    until = moment_in(request.POST.get("until", "")) or timezone.now()
    matching = selection.statuses().filter(selection.named(), state=State.FAILED)
    matching = matching.exclude(updated_at__gt=until)
    failing = selection.tallies().filter(state=State.FAILED).values("tenant")
    tenants = Tenant.objects.filter(pk__in=failing, pk__gte=whole_number(request.POST.get("from")))
    left = deque(staff.operable(tenants, "pk").order_by("pk"))

    acted = whole_number(request.POST.get("acted"))
    deadline = time.monotonic() + ROUND_SECONDS
    while left:
        tenant = left[0]
        numbers = matching.filter(tenant=tenant).values_list("document__number", flat=True)
        with writing(tenant):
            count = act_on_numbers(tenant, ACTIONS[action], list(numbers[:CHUNK]))
        acted += count
        if count:
            staff.log(tenant, _outcome(action, count))
        if count < CHUNK:
            left.popleft()
        if left and is_scripted(request) and time.monotonic() > deadline:
            more = {"until": until.isoformat(), "acted": acted, "from": left[0].pk}
            return Done(_("Working: %(count)s so far…") % {"count": acted}, more=more)
    return Done(_outcome(action, acted))


def _outcome(action: str, acted: int, skipped: int = 0) -> str:
    if action == "retry":
        told = ngettext("%d document is queued again.", "%d documents are queued again.", acted)
    else:
        told = ngettext("%d failure is dismissed.", "%d failures are dismissed.", acted)
    if not skipped:
        return told % acted
    rest = ngettext("%d was no longer failed.", "%d were no longer failed.", skipped)
    return f"{told % acted} {rest % skipped}"
