"""Renews the leases of a worker that lives, and ends those of one that has died."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from django.db import DatabaseError, InterfaceError, connections
from django.db.models import QuerySet

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.models import RUNNING, IndexingStatus, State, Sync
from sluice.ingestion.queue import states
from sluice.ingestion.queue.batches import ANY_TIME, Batch, lease_end, leased
from sluice.ingestion.queue.outcomes import Outcomes
from sluice.ingestion.writing import Write

logger = logging.getLogger("sluice.queue")

RENEWALS = 4  # in the time of one lease
CRASHED_SYNC_WAITS = timedelta(seconds=30)


@contextmanager
def heartbeat(batch: Batch) -> Iterator[None]:
    if rows.connection().in_atomic_block:  # nobody else can see the lease
        yield
        return
    stopped = Event()
    Thread(target=_beat, args=(batch, stopped), name="sluice-heartbeat", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _beat(batch: Batch, stopped: Event) -> None:
    while not stopped.wait(conf().LEASE_SECONDS / RENEWALS):
        try:
            with rows.atomic():
                held = _held(batch)
                held.update(lease_until=lease_end(rows.now()))
                if not batch.sync:
                    held.filter(state__in=RUNNING).update(state=batch.stage)
        except (DatabaseError, InterfaceError) as error:
            logger.warning("tenant=%s could not renew a lease: %s", batch.tenant, error)
        finally:
            connections.close_all()


def release(batch: Batch) -> None:
    """Give the batch back at no cost to its documents. This needs no lock on the tenant."""
    with rows.atomic():
        held = _held(batch)
        if not batch.sync:
            held.filter(state__in=RUNNING).update(state=State.WAITING)
        held.update(token="", lease_until=None)


def _held(batch: Batch) -> QuerySet[Any]:
    """The batch's rows, locked. Waiting for one that is locked already could be a deadlock."""
    model: Any = Sync if batch.sync else IndexingStatus
    held = leased(model).filter(token=batch.token)
    ids = list(held.select_for_update(skip_locked=True).values_list("pk", flat=True))
    found: QuerySet[Any] = model.objects.filter(pk__in=ids)
    return found


def expire(write: Write) -> None:
    """A document that ran alone pays a try. Those of a batch run singly, to find the culprit."""
    ended = IndexingStatus.objects.filter(lease_until__range=(ANY_TIME[0], write.now))
    statuses = list(rows.only_of(write.tenant, ended).select_for_update())
    sizes = Counter(status.token for status in statuses)
    outcomes = Outcomes(write)
    crash = ProcessingError(
        "The worker stopped while it had this document. If that happens again, the file may be too "
        "much for it: try a smaller or repaired one.",
        code="worker_lost",
        permanent=False,
    )
    for status in statuses:
        if status.state in RUNNING:
            status.state, status.alone = State.WAITING.value, True
            if sizes[status.token] == 1:
                # The first time it keeps its place, since the worker is the likelier cause.
                outcomes.fail(status, crash, backs_off=status.tries > 0)
    states.save_released(statuses)
    outcomes.save()
    Sync.objects.filter(tenant=write.tenant, lease_until__lt=write.now).update(
        token="", lease_until=None, due_at=write.now + CRASHED_SYNC_WAITS
    )
    if statuses:
        write.wake()
