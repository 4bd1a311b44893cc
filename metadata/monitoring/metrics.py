"""Prometheus metrics. They are read when asked for, so every web process gives the same.

They are written without prometheus_client, since installing that makes django-rq load it at every
start and open an endpoint of its own.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sluice.ingestion.queue.counts import NAMES
from sluice.metadata.monitoring import figures
from sluice.metadata.monitoring.health import health

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition() -> str:
    return "".join([*_services(), *_backlog(), *_activity()])


def _gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"# HELP sluice_{name} {meaning}\n# TYPE sluice_{name} gauge\n"]
    for *values, number in rows:
        pairs = ",".join(
            f"{label}={json.dumps(value, ensure_ascii=False)}"
            for label, value in zip(labels, values, strict=True)
        )
        lines.append(f"sluice_{name}{pairs and f'{{{pairs}}}'} {float(number)}\n")
    return "".join(lines)


def _services() -> Iterator[str]:
    found = health()
    yield _gauge("index_up", "1 if the index answers.", [], [["index_down" not in found.problems]])
    if "index_down" not in found.problems:
        yield _gauge(
            "index_lag_changes",
            "Entries of the change feed that the index has yet to save.",
            ["tenant", "index"],
            figures.index_lags(),
        )
    if queue := found.queue:
        yield _gauge("redis_up", "1 if Redis answers.", [], [[queue.redis_up]])
        yield _gauge("workers", "Workers that listen to Sluice's queues.", [], [[queue.workers]])
        yield _gauge(
            "unattended_queues", "Queues in use that have no worker.", [], [[len(queue.unattended)]]
        )


def _backlog() -> Iterator[str]:
    documents = figures.documents()
    yield _gauge(
        "documents",
        "Documents in each state.",
        ["tenant", "state"],
        ((slug, state, counts[state]) for slug, counts in documents.items() for state in NAMES),
    )
    yield _gauge(
        "failed_documents", "Documents that stand failed.", ["tenant", "cause"], figures.failures()
    )
    yield _gauge(
        "oldest_wait_seconds",
        "Time since the document next in line was queued.",
        ["tenant"],
        figures.oldest_waits().items(),
    )


def _activity() -> Iterator[str]:
    # Gauges, because old periods are pruned, and Prometheus takes a counter that falls for a reset.
    periods = figures.recent_activity()

    def rows(*names: str) -> Iterator[tuple[str, str, float]]:
        return ((row.tenant.slug, name, getattr(row, name)) for row in periods for name in names)

    yield _gauge(
        "recent_documents",
        "Documents started, completed and failed in the last whole five minutes.",
        ["tenant", "event"],
        rows("started", "completed", "failed"),
    )
    yield _gauge(
        "recent_stage_seconds",
        "Time spent in each stage in the last whole five minutes.",
        ["tenant", "stage"],
        rows("parsing", "splitting", "indexing"),
    )
    yield _gauge(
        "recent_wait_seconds",
        "Time that the documents started in the last whole five minutes had waited, in all.",
        ["tenant"],
        ((row.tenant.slug, row.waited) for row in periods),
    )
