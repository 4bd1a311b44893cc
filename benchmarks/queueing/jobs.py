"""The baselines' jobs. Each runs Sluice's pipeline on one whole document, and nothing else."""

import os
from uuid import UUID

import django
from celery import Celery
from redis import Redis

django.setup()

from sluice.ingestion.queue.batches import take  # noqa: E402
from sluice.ingestion.queue.outcomes import Outcomes  # noqa: E402
from sluice.ingestion.queue.pipeline import process  # noqa: E402
from sluice.ingestion.queue.publishing import settle  # noqa: E402
from sluice.ingestion.writing import writing  # noqa: E402

FLAG_SECONDS = 3600

redis = Redis.from_url(os.environ["REDIS_URL"])
celery = Celery(broker=os.environ["REDIS_URL"].replace("unix://", "redis+socket://"))
celery.conf.update(task_ignore_result=True, worker_prefetch_multiplier=1)


def index(tenant: int, document: str) -> None:
    with writing(tenant) as write:
        batch = take(write, only=[UUID(document)])
    if batch:
        done = process(batch)
        with writing(tenant, patience=60) as write:
            settle(write, batch, done, outcomes := Outcomes(write))
            outcomes.save()


def push(tenant: int, documents: list[str]) -> None:
    """Dify's pattern: a list for each tenant, and a flag that says a task is under way."""
    redis.lpush(f"list:{tenant}", *documents)
    if redis.set(f"flag:{tenant}", 1, nx=True, ex=FLAG_SECONDS):
        hand_over(tenant)


def hand_over(tenant: int) -> None:
    if isinstance(document := redis.rpop(f"list:{tenant}"), bytes):
        redis.expire(f"flag:{tenant}", FLAG_SECONDS)
        index_and_hand_over.delay(tenant, document.decode())
    else:
        redis.delete(f"flag:{tenant}")


@celery.task
def index_and_hand_over(tenant: int, document: str) -> None:
    try:
        index(tenant, document)
    finally:
        hand_over(tenant)
