"""Leases a tenant's oldest due work to a worker."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from time import monotonic
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from django.conf import settings
from django.db.models import F, QuerySet

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.models import Document, IndexingStatus, Plan, State, Sync, Tenant
from sluice.ingestion.prepared import prepared
from sluice.ingestion.queue.states import LEASE_FIELDS
from sluice.ingestion.writing import Write

MAX_BATCH = 500
LOOKS = 4  # for a newcomer, in the time of one slice
# What a document costs whatever its size, as the bytes that cost as much
OVERHEAD_BYTES = 500
ANY_TIME = [datetime(year, 1, 1, tzinfo=UTC if settings.USE_TZ else None) for year in (1971, 9000)]

Leasable = TypeVar("Leasable", IndexingStatus, Sync)


@dataclass(kw_only=True)
class Batch:
    """Documents, or else one sync, held under one token for one slice of time."""

    tenant: Tenant
    plan: Plan
    passages: int  # that the tenant has published
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    began: float
    documents: list[Document] = field(default_factory=list)  # with `status` and `pending`
    sync: Sync | None = None
    more: bool = False  # is waiting behind it
    stage: State = State.PARSING
    # Whether a tenant has turned up, since this began, that goes ahead of all who were waiting
    overtaken: Callable[[], bool] = lambda: False
    looked: float = 0

    @property
    def deadline(self) -> float:
        return self.began + conf().SLICE_SECONDS

    def is_over(self) -> bool:
        """The time is up, or a tenant that was idle should not have to wait until it is."""
        if (now := monotonic()) > self.deadline:
            return True
        if now < max(self.began, self.looked) + conf().SLICE_SECONDS / LOOKS:
            return False
        self.looked = now
        return self.overtaken()


def leased(model: type[Leasable]) -> QuerySet[Leasable]:
    # A range: until it has statistics, PostgreSQL takes `IS NOT NULL` to be true of most rows.
    return model.objects.filter(lease_until__range=ANY_TIME)


def due(**chosen: Any) -> QuerySet[IndexingStatus]:
    # One that is waiting but leased has a new version, and its old one is still being worked on.
    return IndexingStatus.objects.filter(
        state=State.WAITING, not_before=None, lease_until=None, **chosen
    )


def due_syncs(now: datetime, **chosen: Any) -> QuerySet[Sync]:
    return Sync.objects.filter(due_at__lte=now, lease_until=None, **chosen)


def lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=conf().LEASE_SECONDS)


class _Waiting(NamedTuple):
    pk: UUID
    alone: bool
    queued_at: datetime
    started_at: datetime | None
    size: int
    staged: int | None  # its passages, once it has been parsed


def _head(line: QuerySet[IndexingStatus], length: int) -> QuerySet[Any, Any]:
    sized = line.annotate(size=F("document__size"), staged=F("document__pending__passage_count"))
    return sized.values_list(*_Waiting._fields)[:length]


@cache
def _line(length: int) -> Callable[[int], list[Any]]:
    # The order is the index's, so the cost is the same whatever the backlog.
    return prepared(lambda id_: _head(due(tenant=id_).order_by("not_before", "position"), length))


_next_sync = prepared(lambda now, id_: due_syncs(now, tenant=id_).order_by("due_at")[:1])


def _held(token: str) -> QuerySet[Document]:
    documents = Document.objects.select_related("status", "pending")
    return documents.filter(status__lease_until__range=ANY_TIME, status__token=token)


_TO_WORK_ON = {
    State.PARSING: prepared(_held),
    State.INDEXING: prepared(lambda token: _held(token).defer("pending__text")),
}


def take(write: Write, only: Sequence[UUID] | None = None) -> Batch | None:
    """Lease what should fill one slice; with `only`, from among those documents."""
    batch = Batch(
        tenant=write.tenant, plan=write.plan, passages=write.ledger.passages, began=monotonic()
    )
    pace = write.ledger.pace
    room = conf().SLICE_SECONDS / pace if pace else 0
    most = min(MAX_BATCH, int(room / OVERHEAD_BYTES) + 1)
    if only is not None:
        head = [_Waiting(*row) for row in _head(due(pk__in=only).order_by("position"), most + 1)]
    else:
        head = [_Waiting(*row) for row in _line(2 ** most.bit_length())(write.tenant.pk)]
        for sync in _next_sync(write.now, write.tenant.pk):
            if not head or (sync.due_at or write.now) <= head[0].queued_at:
                sync.token, sync.lease_until = batch.token, lease_end(write.now)
                rows.update([sync], LEASE_FIELDS)
                batch.sync, batch.more = sync, bool(head)
                return batch

    chosen = list(_filling(head[:most], room))
    if not chosen:
        return None
    batch.more = len(head) > len(chosen)
    batch.stage = State.PARSING if chosen[0].staged is None else State.INDEXING
    lease = {"state": batch.stage.value, "token": batch.token, "lease_until": lease_end(write.now)}
    rows.update(
        [
            IndexingStatus(pk=row.pk, started_at=row.started_at or write.now, **lease)
            for row in chosen
        ],
        [*lease, "started_at"],
    )
    documents = _TO_WORK_ON[batch.stage](batch.token)
    batch.documents = sorted(documents, key=lambda each: each.status.position)
    return batch


def _filling(head: list[_Waiting], room: float) -> Iterator[_Waiting]:
    """The first, and those behind it that fit. One that has crashed or been begun runs singly."""
    for place, row in enumerate(head):
        singly = row.alone or row.staged is not None
        room -= row.size + OVERHEAD_BYTES
        if place and (singly or room < 0):
            return
        yield row
        if singly:
            return
