"""The RQ job. A turn lends its worker to whichever tenant the scheduler picks."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import count
from threading import Event
from time import monotonic

from django.db import close_old_connections
from rq import Worker, get_current_job
from rq.job import Job

from sluice.ingestion.models import Ledger
from sluice.ingestion.models.tenants import PRIORITY_QUEUE
from sluice.ingestion.queue import broker, scheduler, slices, sweep

TURN_SECONDS = 5
ORDINARY_FIRST_EVERY = 5  # slices, so that priority never starves the rest

stopping = Event()  # set by Sluice's worker when it is asked to shut down


def turn(tenant_id: int) -> None:
    job = get_current_job()
    assert job is not None
    broker.withdraw(tenant_id, job.origin)
    close_old_connections()
    sweep.sweep_if_due()
    end, queues = monotonic() + TURN_SECONDS, _queues_of(job)
    passed_over: set[int] = set()
    for order in _orders(queues):
        if stopping.is_set() or monotonic() > end:
            break
        claimed = scheduler.claim(order, passed_over)
        if claimed is None:
            return
        batch, runner_up = claimed
        if runner_up:  # for a worker that would otherwise idle
            broker.wake(runner_up.tenant_id, runner_up.queue)
        slices.run(batch)
        if not batch.more:  # its own turn would find nothing, and this one is about to look anyway
            broker.withdraw(batch.tenant.pk, batch.plan.queue)
    for candidate in scheduler.candidates(queues)[:1]:
        broker.wake(candidate.tenant_id, candidate.queue)


def drain(seconds: float = math.inf) -> None:
    """Work off all that is due, in this process and without Redis, for about that long at most."""
    end = monotonic() + seconds
    sweep.recover()
    queues = list(Ledger.objects.filter(active=True).values_list("queue", flat=True).distinct())
    for order in _orders(queues):
        claimed = scheduler.claim(order, set())
        if claimed is None:
            return
        slices.run(claimed[0])
        if monotonic() > end:
            return


def _queues_of(job: Job) -> list[str]:
    """All that the job's worker listens to."""
    listed = None
    with broker.tolerant(job.origin):
        worker = f"{Worker.redis_worker_namespace_prefix}{job.worker_name}"
        listed = job.connection.hget(worker, "queues")
    return listed.decode().split(",") if isinstance(listed, bytes) else [job.origin]


def _orders(queues: Sequence[str]) -> Iterator[list[str]]:
    """For each slice, the order in which to look at the queues."""
    priority = [name for name in queues if name == PRIORITY_QUEUE]
    others = [name for name in queues if name != PRIORITY_QUEUE]
    # The count starts anywhere, since a turn may have time for just one slice.
    for number in count(random.randrange(ORDINARY_FIRST_EVERY)):
        random.shuffle(others)
        yield priority + others if number % ORDINARY_FIRST_EVERY else others + priority
