"""Runs a claimed batch from start to end."""

from contextlib import suppress
from time import monotonic

from django.db import DatabaseError, InterfaceError

from sluice.ingestion.errors import NotFound, SluiceError
from sluice.ingestion.models import Sync
from sluice.ingestion.queue import leases, scheduler
from sluice.ingestion.queue.batches import Batch
from sluice.ingestion.queue.outcomes import Outcomes
from sluice.ingestion.queue.pipeline import process
from sluice.ingestion.queue.publishing import settle
from sluice.ingestion.writing import Busy, Write, writing

MIN_PATIENCE_SECONDS = 1
WORTH_CHARGING_SECONDS = 0.02


def run(batch: Batch, *, inline: bool = False) -> None:
    """If saving fails, the lease runs out as after a crash, so it can't repeat forever."""
    try:
        with leases.heartbeat(batch):
            _run(batch, inline)
    except NotFound:  # the tenant has been deleted
        pass
    except (Busy, KeyboardInterrupt, SystemExit) as error:
        with suppress(DatabaseError, InterfaceError):
            leases.release(batch)
        if not isinstance(error, Busy):
            raise


def _run(batch: Batch, inline: bool) -> None:
    if batch.sync:
        from sluice.ingestion.syncing import advance

        advance(batch.sync, batch.deadline)
    done = process(batch)
    # The more work is at stake, the longer it is worth waiting to save it.
    patience = None if inline else max(MIN_PATIENCE_SECONDS, monotonic() - batch.began)
    with writing(batch.tenant, inline=inline, patience=patience) as write:
        outcomes = Outcomes(write)
        if batch.sync:
            Sync.objects.filter(pk=batch.sync.pk, token=batch.token).update(
                token="", lease_until=None
            )
        else:
            settle(write, batch, done, outcomes)
        charged = _charge(write, outcomes, batch.began)
        if not batch.more:
            scheduler.rest_if_idle(write)
    # The indexes and the host's receivers have run since, on the tenant's time.
    if not inline and monotonic() - charged > WORTH_CHARGING_SECONDS:
        with suppress(SluiceError), writing(batch.tenant, patience=patience) as write:
            _charge(write, Outcomes(write), charged)


def _charge(write: Write, outcomes: Outcomes, since: float) -> float:
    now = monotonic()
    scheduler.charge(write, now - since)
    outcomes.activity["worked"] += now - since
    outcomes.save()
    return now
