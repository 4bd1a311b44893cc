"""Recovers from whatever has died or been lost. It is idempotent, and cheap when all is well."""

import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from django.db import close_old_connections, connections
from django.db.models import F, Value
from django.db.models.functions import Coalesce

from sluice.ingestion import rows
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import IndexingStatus, Ledger, Sync
from sluice.ingestion.plans import default_plan
from sluice.ingestion.queue import broker, leases, scheduler
from sluice.ingestion.queue.batches import ANY_TIME
from sluice.ingestion.writing import Busy, writing

logger = logging.getLogger("sluice.queue")

EVERY_SECONDS = 1


def sweep() -> None:
    recover()
    waiting = defaultdict(set)
    for tenant_id, queue in scheduler.with_due_work(rows.now()).values_list("pk", "queue"):
        waiting[queue].add(tenant_id)
    for queue in filter(broker.is_configured, waiting):
        with broker.tolerant(queue):
            for tenant_id in waiting[queue] - broker.with_turns(queue):
                broker.wake(tenant_id, queue, surely=True)


def sweep_if_due() -> None:
    if broker.first_in(EVERY_SECONDS * 0.9, "sweep"):
        sweep()


def recover() -> None:
    """End dead leases and finished back-offs, and list each tenant that has work in its queue."""
    now = rows.now()
    queue = Coalesce("tenant__plan__queue", Value(default_plan().queue))
    statuses, ledgers = IndexingStatus.objects, Ledger.objects
    tenants = {
        *statuses.filter(lease_until__range=(ANY_TIME[0], now)).values_list("tenant", flat=True),
        *statuses.filter(not_before__range=(ANY_TIME[0], now)).values_list("tenant", flat=True),
        *Sync.objects.filter(lease_until__lt=now).values_list("tenant", flat=True),
        *Sync.objects.filter(due_at__lte=now)
        .exclude(tenant__ledger__active=True)
        .values_list("tenant", flat=True),
        *ledgers.filter(active=True)
        .alias(planned=queue)
        .exclude(queue=F("planned"))
        .values_list("pk", flat=True),
    }
    for tenant_id in tenants:
        with (
            suppress(Busy, NotFound),
            writing(tenant_id, patience=scheduler.PATIENCE_SECONDS) as write,
        ):
            leases.expire(write)
            statuses.filter(tenant=tenant_id, state="waiting", not_before__lte=write.now).update(
                not_before=None
            )
            write.wake()


def repeat(chore: Callable[[], object], seconds: float, stopped: Event) -> None:
    """Do the chore until `stopped` is set, whatever it raises."""
    while not stopped.is_set():
        try:
            chore()
        except Exception:
            logger.exception("%s failed, and will be tried again", chore.__name__)
            close_old_connections()
        stopped.wait(seconds)
    connections.close_all()
