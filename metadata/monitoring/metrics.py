"""Prometheus metrics. They are read when asked for, so every web process gives the same."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sluice.ingestion.queue.counts import NAMES
from sluice.metadata.monitoring import figures
from sluice.metadata.monitoring.health import health


def _gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    gauge = GaugeMetricFamily(f"sluice_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _queue()
        yield from _backlog()
        yield from _activity()


def _queue() -> Iterator[Metric]:
    if queue := health().queue:
        yield _gauge("redis_up", "1 if Redis answers.", [], [[queue.redis_up]])
        yield _gauge("workers", "Workers that listen to Sluice's queues.", [], [[queue.workers]])
        yield _gauge(
            "unattended_queues", "Queues in use that have no worker.", [], [[len(queue.unattended)]]
        )


def _backlog() -> Iterator[Metric]:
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
    yield _gauge(
        "index_lag_changes",
        "Entries of the change feed that the index has yet to save.",
        ["tenant", "index"],
        figures.index_lags(),
    )


def _activity() -> Iterator[Metric]:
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
