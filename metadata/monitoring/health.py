import logging
from dataclasses import dataclass

from django.db import Error

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Ledger
from sluice.ingestion.queue.health import QueueHealth, queue_health
from sluice.metadata.indexes import get_index

logger = logging.getLogger("sluice.health")

PROBLEMS = {
    "database_down": "The database doesn't answer, or `manage.py migrate` has not been run.",
    "redis_down": "Redis doesn't answer. Documents are accepted, and wait until it is back.",
    "no_worker": "No worker listens to a queue that is in use. Documents wait until one starts.",
    "index_down": "The index cannot be reached, so filters and searches fail.",
}


@dataclass(frozen=True, kw_only=True)
class Health:
    problems: list[str]  # keys of PROBLEMS
    queue: QueueHealth | None = None  # None if it could not be asked, or there is none

    @property
    def status(self) -> str:
        if "database_down" in self.problems:
            return "down"
        return "degraded" if self.problems else "ok"


def health() -> Health:
    try:
        Ledger.objects.first()
        queue = None if conf().INLINE else queue_health()
    except Error as error:
        logger.error("The database cannot be used: %s", error)
        return Health(problems=["database_down"])
    problems = []
    if queue and not queue.redis_up:
        problems.append("redis_down")
    elif queue and (queue.unattended or not queue.workers):
        problems.append("no_worker")
    try:
        get_index().check()
    except Unavailable as error:
        logger.error("%s", error.message)
        problems.append("index_down")
    return Health(problems=problems, queue=queue)
