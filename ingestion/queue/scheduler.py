"""Decides whose work a free worker takes next. It has the last word, so any turn is harmless.

This is start-time fair queueing: each tenant's `used` grows by its worker time over its weight, and
the lowest goes next. A queue's clock is the highest `used` at which anyone was picked.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.lookups import IsNull

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import RUNNING, IndexingStatus, Ledger, State, Sync
from sluice.ingestion.plans import plan_of
from sluice.ingestion.prepared import prepared
from sluice.ingestion.queue.batches import Batch, due, due_syncs, leased, take
from sluice.ingestion.writing import Busy, Write, writing

PATIENCE_SECONDS = 0.25
CREDIT_SLICES = 2  # that a tenant can save up by not running


@dataclass(frozen=True)
class Candidate:
    tenant_id: int
    queue: str
    borrows: bool  # it has all the slots that it is entitled to


def with_due_work(now: datetime) -> QuerySet[Ledger]:
    tenant = OuterRef("pk")
    return Ledger.objects.filter(
        _any_in_line(due(tenant=tenant)) | Exists(due_syncs(now, tenant=tenant)),
        active=True,
        tenant__paused=False,
    )


def _any_in_line(waiting: QuerySet[IndexingStatus]) -> IsNull:
    """With EXISTS, PostgreSQL expects an early match, and scans the table when there is none."""
    first = waiting.order_by("not_before", "position").values("position")[:1]
    return IsNull(Subquery(first), False)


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
    slots, now = _slots(), rows.now()
    # Enough for two to be left, even if all who are running have used up their slots
    first = _first_in_line(len(slots) + len(passed_over) + 2)
    entitled, borrowing = [], []
    for queue in queues:
        for ledger in first(queue, now):
            if ledger.pk in passed_over:
                continue
            if (
                not slots[ledger.pk]
                or slots[ledger.pk] < (plan := plan_of(ledger.tenant)).concurrency
            ):
                entitled.append(Candidate(ledger.pk, queue, borrows=False))
            elif plan.burst:
                borrowing.append(Candidate(ledger.pk, queue, borrows=True))
    return entitled + borrowing


@cache
def _first_in_line(length: int) -> Callable[[str, datetime], list[Ledger]]:
    def first(queue: str, now: datetime) -> QuerySet[Ledger]:
        waiting = with_due_work(now).filter(queue=queue).select_related("tenant__plan")
        return waiting.only("tenant").order_by("used", "tenant")[:length]

    return prepared(first)


@prepared
def _leases() -> QuerySet[Any, tuple[int, str]]:
    documents = leased(IndexingStatus).values_list("tenant", "token")
    return documents.union(leased(Sync).values_list("tenant", "token"))


def _slots() -> Counter[int]:
    """How many workers each tenant has."""
    return Counter(tenant for tenant, _ in _leases())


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
        [(clock,)] = _clock(ledger.queue)
        ledger.used = max(ledger.used, clock - CREDIT_SLICES * conf().SLICE_SECONDS)
        ledger.reached = max(ledger.reached, ledger.used)
        batch.overtaken = partial(_has_newcomer, ledger.queue, ledger.pk, write.now)
    return batch


def _has_newcomer(queue: str, running: int, since: datetime) -> bool:
    return any(queued and queued > since for (queued,) in _next_queued_at(queue, running, since))


@prepared
def _next_queued_at(queue: str, running: int, now: datetime) -> QuerySet[Ledger, Any]:
    """When the tenant that is next, but for the one `running`, queued its first document."""
    line = due(tenant=OuterRef("pk")).order_by("not_before", "position")
    others = with_due_work(now).filter(queue=queue).exclude(pk=running).order_by("used", "tenant")
    return others.values_list(Subquery(line.values("queued_at")[:1]))[:1]


@prepared
def _clock(queue: str) -> QuerySet[Ledger, tuple[float]]:
    furthest = Ledger.objects.filter(queue=queue).order_by("-reached")
    return furthest.values_list("reached")[:1]


def charge(write: Write, seconds: float) -> None:
    write.ledger.used += seconds / write.plan.weight


def rest_if_idle(write: Write) -> None:
    """Take a tenant that has nothing left off the list. It keeps a debt of one slice at most."""
    ledger = write.ledger
    if not _with_work(ledger.pk, write.now):
        ledger.active = False
        ledger.used = min(ledger.used, ledger.reached + conf().SLICE_SECONDS / write.plan.weight)


@prepared
def _with_work(id_: int, now: datetime) -> QuerySet[Ledger, tuple[int]]:
    statuses = IndexingStatus.objects.filter(tenant=id_)
    has_work = (
        _any_in_line(statuses.filter(state=State.WAITING, not_before=None))
        | Exists(statuses.filter(state__in=RUNNING))
        | Exists(Sync.objects.filter(tenant=id_, due_at__lte=now))
    )
    return Ledger.objects.filter(has_work, pk=id_).values_list("pk")
