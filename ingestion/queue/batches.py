"""Leases a tenant's oldest due work to a worker."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from time import monotonic
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.models import Document, IndexingStatus, Plan, State, Sync, Tenant
from sluice.ingestion.writing import Write

MAX_BATCH = 500
# What a document costs whatever its size, as the bytes that cost as much
OVERHEAD_BYTES = 500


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

    @property
    def deadline(self) -> float:
        return self.began + conf().SLICE_SECONDS


def due(**chosen: Any) -> QuerySet[IndexingStatus]:
    # One that is waiting but leased has a new version, and its old one is still being worked on.
    return IndexingStatus.objects.filter(
        state=State.WAITING, not_before=None, lease_until=None, **chosen
    )


def due_syncs(now: datetime, **chosen: Any) -> QuerySet[Sync]:
    return Sync.objects.filter(due_at__lte=now, lease_until=None, **chosen)


def lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=conf().LEASE_SECONDS)


def take(write: Write, only: Sequence[UUID] | None = None) -> Batch | None:
    """Lease what should fill one slice; with `only`, from among those documents."""
    batch = Batch(
        tenant=write.tenant, plan=write.plan, passages=write.ledger.passages, began=monotonic()
    )
    pace = write.ledger.pace
    room = conf().SLICE_SECONDS / pace if pace else 0
    if only is None:
        # The order is the index's, so the cost is the same whatever the backlog.
        line = due(tenant=write.tenant).order_by("not_before", "position")
        batch.sync = due_syncs(write.now, tenant=write.tenant).order_by("due_at").first()
    else:
        line = due(pk__in=only).order_by("position")
    most = min(MAX_BATCH, int(room / OVERHEAD_BYTES) + 1)
    columns = ("pk", "alone", "document__size", "document__pending__passage_count", "queued_at")
    head = list(line.values_list(*columns)[: most + 1])

    if batch.sync and not (head and batch.sync.due_at and head[0][-1] < batch.sync.due_at):
        batch.sync.token, batch.sync.lease_until = batch.token, lease_end(write.now)
        batch.sync.save(update_fields=["token", "lease_until"])
        batch.more = bool(head)
        return batch
    batch.sync = None

    ids: list[UUID] = []
    for id_, alone, size, staged, _ in head[:most]:
        singly = alone or staged is not None
        room -= size + OVERHEAD_BYTES
        if ids and (singly or room < 0):
            break
        ids.append(id_)
        if singly:
            break
    if not ids:
        return None
    batch.more = len(head) > len(ids)
    _lease(write, batch, ids)
    return batch


def _lease(write: Write, batch: Batch, ids: list[UUID]) -> None:
    found = Document.objects.select_related("status", "pending").in_bulk(ids)
    batch.documents = [found[id_] for id_ in ids]
    if batch.documents[0].latest.passage_count is not None:
        batch.stage = State.INDEXING
    statuses = [document.status for document in batch.documents]
    until = lease_end(write.now)
    for status in statuses:
        status.state, status.token, status.lease_until = batch.stage.value, batch.token, until
        status.started_at = status.started_at or write.now
    rows.update(statuses, ["state", "token", "lease_until", "started_at"])
