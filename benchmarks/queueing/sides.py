"""The four set-ups that are compared. Each has two workers on the same database and Redis."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any
from unittest.mock import patch

from django.core.management import call_command
from rq import Queue
from rq.rate_limit import RateLimit

import sluice
from benchmarks.harness import running
from benchmarks.queueing import jobs
from project.services import commands
from sluice.ingestion.conf import conf
from sluice.ingestion.models import RUNNING, IndexingStatus, Source, Tenant
from sluice.ingestion.queue import broker

SLUICE, FORKING, CELERY, RATE_LIMIT = "Sluice", "Sluice, stock worker", "Celery", "RQ RateLimit"
BASELINES = (CELERY, RATE_LIMIT)

_rqworker = commands.manage("rqworker", "sluice", "--verbosity", "0")
_celery = [sys.executable, "-m", "celery", "-q", "-A", "benchmarks.queueing.jobs.celery", "worker"]
_quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=ERROR"]
COMMANDS = {
    SLUICE: [commands.worker()] * 2,
    FORKING: [_rqworker, _rqworker, commands.manage("sluice_sweep")],
    CELERY: [[*_celery, "--concurrency=2", *_quiet]],
    RATE_LIMIT: [[*_rqworker, "--worker-class", "rq.SimpleWorker"]] * 2,
}
_slugs = count()


@dataclass
class Side:
    name: str
    processes: list[subprocess.Popen[bytes]]

    def submit(self, source: Source, texts: Sequence[str]) -> None:
        items = [sluice.Item(name=f"Note {next(_slugs)}", text=text) for text in texts]
        ids = [str(each.pk) for each in sluice.submit_many(source.tenant, source, items)]
        if self.name == CELERY:
            jobs.push(source.tenant_id, ids)
        elif self.name == RATE_LIMIT:
            queue, limit = Queue("sluice", jobs.redis), RateLimit(f"t{source.tenant_id}", 1)
            for id_ in ids:
                queue.enqueue(jobs.index, source.tenant_id, id_, rate_limit=limit, result_ttl=0)


@contextmanager
def side(name: str, *, embedder: bool = False) -> Iterator[Side]:
    """Starts the side's workers on an empty database, and warms them."""
    environment = {"SLUICE_EMBEDDER": "" if embedder else "none", "C_FORCE_ROOT": "1"}
    with ExitStack() as stack:
        if name in BASELINES:
            stack.enter_context(patch.object(broker, "wake", lambda *_, **__: None))
            environment["SLUICE_SETTINGS"] = json.dumps({"SLICE_SECONDS": 1e6})
        # Sluice's workers would tidy and embed again what earlier runs left.
        call_command("flush", interactive=False, reset_sequences=False, verbosity=0)
        shutil.rmtree(conf().INDEX_FOLDER, ignore_errors=True)
        jobs.redis.flushall()
        stack.enter_context(patch.dict(os.environ, environment))
        started = Side(name, stack.enter_context(running(*COMMANDS[name])))
        for _ in range(2):
            time.sleep(2)
            for source in (sources := new_sources(4)):
                started.submit(source, ["A first document."] * 5)
            finish(sources)
        yield started


def new_sources(number: int, **fields: Any) -> list[Source]:
    tenants = Tenant.objects.bulk_create(
        Tenant(slug=f"t{os.getpid()}-{next(_slugs)}", **fields) for _ in range(number)
    )
    return Source.objects.bulk_create(Source(tenant=tenant, code="docs") for tenant in tenants)


def statuses(sources: Sequence[Source]) -> Any:
    return IndexingStatus.objects.filter(
        tenant__gte=sources[0].tenant_id, tenant__lte=sources[-1].tenant_id
    )


def finish(sources: Sequence[Source]) -> None:
    unfinished = statuses(sources).filter(state__in=["waiting", *RUNNING])
    until(lambda: not unfinished.exists())
    if statuses(sources).exclude(state="completed").exists():
        sys.exit("A document has failed.")


def until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)
