"""Decides whose work a free worker takes next. It has the last word, so any turn is harmless.

This is start-time fair queueing: each tenant's `used` grows by its worker time over its weight, and
the lowest goes next. A queue's clock is the highest `used` at which anyone was picked.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import Exists, Max, OuterRef, QuerySet

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import RUNNING, IndexingStatus, Ledger, State, Sync
from sluice.ingestion.plans import default_plan, plan_of
from sluice.ingestion.queue.batches import Batch, due, due_syncs, take
from sluice.ingestion.writing import Busy, Write, writing

PATIENCE_SECONDS = 0.25
CREDIT_SLICES = 2  # that a tenant can save up by not running


@dataclass(frozen=True)
class Candidate:
    tenant_id: int
    queue: str
    borrows: bool  # it has all the slots that it is entitled to


def with_due_work() -> QuerySet[Ledger]:
    tenant = OuterRef("pk")
    return Ledger.objects.filter(
        Exists(due(tenant=tenant)) | Exists(due_syncs(rows.now(), tenant=tenant)),
        active=True,
        tenant__paused=False,
    )


def claim(queues: Sequence[str], passed_over: set[int]) -> tuple[Batch, Candidate | None] | None:
    """Lease the next batch, and say who could use another worker meanwhile.

    Earlier queues go first. A tenant whose lock can't be had joins `passed_over`.
    """
    while found := candidates(queues, passed_over):
        first = found[0]
        try:
            with writing(first.tenant_id, patience=PATIENCE_SECONDS) as write:
                batch = _claim_for(write, first)
        except (Busy, NotFound):
            passed_over.add(first.tenant_id)
            continue
        if batch:
            return batch, found[1] if len(found) > 1 else first if batch.more else None
    return None


def candidates(queues: Sequence[str], passed_over: Collection[int] = ()) -> list[Candidate]:
    """The first few tenants that may run, in the order in which they should."""
    slots = _slots()
    waiting = with_due_work().exclude(pk__in=passed_over).order_by("used", "tenant")
    found: list[Candidate] = []
    for queue in queues:
        # At most `len(slots)` of them can have used up their slots.
        for tenant_id in waiting.filter(queue=queue).values_list("pk", flat=True)[: len(slots) + 2]:
            found.append(Candidate(tenant_id, queue, False))
    if not any(slots[each.tenant_id] for each in found):
        return found
    default = default_plan()
    running = Ledger.objects.select_related("tenant__plan").filter(pk__in=slots)
    plans = {ledger.pk: plan_of(ledger.tenant, default) for ledger in running}
    full = {id_: plan for id_, plan in plans.items() if slots[id_] >= plan.concurrency}
    return [each for each in found if each.tenant_id not in full] + [
        Candidate(each.tenant_id, each.queue, True)
        for each in found
        if each.tenant_id in full and full[each.tenant_id].burst
    ]


def _slots() -> Counter[int]:
    """How many workers each tenant has."""
    documents, syncs = (
        model.objects.filter(lease_until__isnull=False).values_list("tenant", "token")
        for model in (IndexingStatus, Sync)
    )
    return Counter(tenant for tenant, _ in documents.union(syncs))


def _claim_for(write: Write, candidate: Candidate) -> Batch | None:
    """Check under the lock what was found without it."""
    ledger, plan = write.ledger, write.plan
    if plan.queue != ledger.queue:
        write.wake()
        return None
    full = _slots()[ledger.pk] >= plan.concurrency
    if write.tenant.paused or (full and not (plan.burst and candidate.borrows)):
        return None
    if batch := take(write):
        ledger.used = max(ledger.used, _clock(ledger) - CREDIT_SLICES * conf().SLICE_SECONDS)
        ledger.reached = max(ledger.reached, ledger.used)
    return batch


def _clock(ledger: Ledger) -> float:
    return Ledger.objects.filter(queue=ledger.queue).aggregate(at=Max("reached"))["at"] or 0


def charge(write: Write, seconds: float) -> None:
    write.ledger.used += seconds / write.plan.weight


def rest_if_idle(write: Write) -> None:
    """Take a tenant that has nothing left off the list. It keeps a debt of one slice at most."""
    ledger = write.ledger
    unfinished = IndexingStatus.objects.filter(
        tenant=write.tenant, state__in=[State.WAITING, *RUNNING], not_before=None
    )
    syncs = Sync.objects.filter(tenant=write.tenant, due_at__lte=write.now)
    if not unfinished.exists() and not syncs.exists():
        ledger.active = False
        ledger.used = min(ledger.used, ledger.reached + conf().SLICE_SECONDS / write.plan.weight)
