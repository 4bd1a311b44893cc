"""Counts each caller's requests, in minutes that start with their first one."""

import threading
import time
from dataclasses import dataclass

from django.core.cache.backends.locmem import LocMemCache
from redis import RedisError
from redis import TimeoutError as RedisTimeout

from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models.tenants import QUEUE
from sluice.ingestion.queue import broker

WINDOW_SECONDS = 60
_here = LocMemCache("sluice-requests", {"OPTIONS": {"MAX_ENTRIES": 100_000}})
_counting = threading.Lock()


class RateLimited(SluiceError):
    status = 429
    code = "rate_limited"


@dataclass(frozen=True)
class Allowance:
    limit: int
    used: int
    seconds_left: float

    def headers(self) -> dict[str, str]:
        return {
            "RateLimit-Limit": str(self.limit),
            "RateLimit-Remaining": str(max(0, self.limit - self.used)),
            "RateLimit-Reset": str(round(self.seconds_left)),
        }

    def check(self) -> None:
        if self.used > self.limit:
            raise RateLimited(
                f"The limit is {self.limit:,} requests a minute.", retry_after=self.seconds_left
            )


def count_request(identity: str, limit: int) -> Allowance:
    """Redis counts for all processes. While it is down, each counts for itself."""
    name = f"sluice:requests:{identity}"
    if not _here.get("redis-hangs"):
        try:
            return Allowance(limit, *_count_in_redis(name))
        except RedisTimeout:
            _here.set("redis-hangs", True, broker.LEFT_ALONE_SECONDS)
        except RedisError:
            pass
    return Allowance(limit, *_count_here(name))


def _count_in_redis(name: str) -> tuple[int, float]:
    steps = broker.rq_queue(QUEUE).connection.pipeline()
    steps.set(name, 0, ex=WINDOW_SECONDS, nx=True)
    steps.incr(name)
    steps.pttl(name)
    _, used, milliseconds = steps.execute()
    return used, milliseconds / 1000


def _count_here(name: str) -> tuple[int, float]:
    now = time.monotonic()
    with _counting:
        used, ends = _here.get(name, (0, now + WINDOW_SECONDS))
        _here.set(name, (used + 1, ends), ends - now)
    return used + 1, ends - now
