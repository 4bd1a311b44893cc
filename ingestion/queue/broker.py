"""What Sluice keeps in Redis: at most one queued turn for each tenant. All of it may be lost."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Any

import django_rq
from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from redis import RedisError
from redis import TimeoutError as RedisTimeout
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.job import Job

from sluice.ingestion.conf import conf
from sluice.ingestion.models.tenants import QUEUE

logger = logging.getLogger("sluice.queue")

TURN = "sluice.ingestion.queue.turns.turn"
TIMEOUT_SECONDS = 1
LEFT_ALONE_SECONDS = 5  # after a time-out, so that each submission doesn't wait for one
KEY_SECONDS = 60
SPARE_TURN_SECONDS = 900  # beyond the parser's limit, before RQ takes a turn for hung

_left_alone_until: dict[str, float] = {}


@cache
def rq_queue(name: str) -> Queue:
    """With a connection of its own, which gives up quickly."""
    queue: Queue = django_rq.get_queue(name, is_async=True, commit_mode="auto")
    pool = queue.connection.connection_pool
    if not getattr(settings, "RQ_QUEUES", {})[name].get("USE_REDIS_CACHE"):
        pool.connection_kwargs.update(
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
    return queue


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "RQ_QUEUES":
        rq_queue.cache_clear()


def is_configured(name: str) -> bool:
    return name in getattr(settings, "RQ_QUEUES", {})


def wake(tenant_id: int, name: str, *, surely: bool = False) -> None:
    """Queue a turn unless the tenant seems to have one. If this fails, the sweep makes up."""
    if not is_configured(name) or monotonic() < _left_alone_until.get(name, 0):
        return
    queue, job_id = rq_queue(name), f"sluice-turn-{tenant_id}-{secrets.token_hex(8)}"
    with tolerant(name):
        if queue.connection.set(_key(tenant_id, name), job_id, nx=not surely, ex=KEY_SECONDS):
            queue.enqueue_call(
                TURN,
                (tenant_id,),
                job_id=job_id,
                description=f"Sluice: a turn for tenant {tenant_id}",
                timeout=int(conf().PARSE_SECONDS) + SPARE_TURN_SECONDS,
                result_ttl=0,
                failure_ttl=3600,
            )


def withdraw(tenant_id: int, name: str) -> None:
    """Take back the tenant's queued turn, if any, so that the next wake adds another."""
    queue, key = rq_queue(name), _key(tenant_id, name)
    with tolerant(name):
        both = queue.connection.pipeline()
        both.get(key)
        both.delete(key)
        job_id, _ = both.execute()
        if job_id and queue.connection.lrem(queue.key, 1, job_id):
            queue.connection.delete(Job.key_for(job_id.decode()))


def with_turns(name: str) -> set[int]:
    """The tenants that really have a turn in the queue."""
    jobs = rq_queue(name).get_job_ids()
    return {int(job.split("-")[2]) for job in jobs if job.startswith("sluice-turn-")}


def first_in(seconds: float, chore: str) -> bool:
    """Whether this process is the one to do the chore now. Without Redis, every process is."""
    try:
        redis = rq_queue(QUEUE).connection
        return bool(redis.set(f"sluice:chore:{chore}", 1, nx=True, px=int(seconds * 1000)))
    except RedisError:
        return True


@contextmanager
def tolerant(name: str) -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        if isinstance(error, RedisTimeout):
            _left_alone_until[name] = monotonic() + LEFT_ALONE_SECONDS
        logger.warning("Redis did not answer for the queue %s; the work is kept: %s", name, error)


def _key(tenant_id: int, name: str) -> str:
    return f"sluice:turn:{name}:{tenant_id}"
