"""Whether anybody is there to do the work."""

from dataclasses import dataclass

from redis import RedisError
from rq import Worker

from sluice.ingestion.models import Ledger
from sluice.ingestion.plans import default_plan
from sluice.ingestion.queue import broker


@dataclass(frozen=True, kw_only=True)
class QueueHealth:
    redis_up: bool
    workers: int
    unattended: list[str]  # the default plan's queue, or one with work, that no worker listens to


def queue_health() -> QueueHealth:
    busy = Ledger.objects.filter(active=True).values_list("queue", flat=True).distinct()
    names = sorted({default_plan().queue, *busy})
    try:
        listening = {name: _workers(name) for name in names}
    except RedisError:
        return QueueHealth(redis_up=False, workers=0, unattended=names)
    return QueueHealth(
        redis_up=True,
        workers=len(set().union(*listening.values())),
        unattended=[name for name in names if not listening[name]],
    )


def _workers(name: str) -> set[bytes | str]:
    """RQ lists a killed worker for minutes, but its subscription ends with its connection."""
    if not broker.is_configured(name):
        return set()
    queue = broker.rq_queue(name)
    prefix = Worker.redis_worker_namespace_prefix
    channels = [f"rq:pubsub:{key.removeprefix(prefix)}" for key in Worker.all_keys(queue=queue)]
    if not channels:
        return set()
    return {channel for channel, count in queue.connection.pubsub_numsub(*channels) if count}
