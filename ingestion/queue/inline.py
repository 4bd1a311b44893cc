"""Runs the pipeline in the caller's process, without Redis."""

from collections.abc import Sequence
from time import sleep
from uuid import UUID

from sluice.ingestion import rows
from sluice.ingestion.models import IndexingStatus, Tenant
from sluice.ingestion.queue import leases, slices
from sluice.ingestion.queue.batches import take
from sluice.ingestion.queue.states import is_queued
from sluice.ingestion.writing import writing

POLL_SECONDS = 0.1


def process_now(tenant: Tenant, ids: Sequence[UUID]) -> None:
    """Returns when each document has ended or is backing off. A paused tenant's go on waiting."""
    for chunk in rows.chunks(ids):
        while not tenant.paused and _unfinished(chunk):
            with writing(tenant, inline=True) as write:
                tenant, batch = write.tenant, take(write, only=chunk)
                if batch is None:  # a worker has them
                    leases.expire(write)
            if batch is None:
                sleep(POLL_SECONDS)
            else:
                slices.run(batch, inline=True)


def _unfinished(ids: Sequence[UUID]) -> bool:
    statuses = IndexingStatus.objects.filter(pk__in=ids).only("state", "not_before")
    return any(is_queued(status) and not status.not_before for status in statuses)
