"""Sluice's own worker, for `rqworker --worker-class sluice.ingestion.queue.worker.Worker`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from time import sleep
from typing import Any

from redis import RedisError
from rq import SimpleWorker, worker_registration

from sluice.ingestion import parsing
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.queue import sweep, tidying, turns

logger = logging.getLogger("sluice.queue")

RECONNECT_SECONDS = 1


class Worker(SimpleWorker):
    """Keeps parsers and the model warm by not forking, sweeps, and outlasts a lost Redis."""

    max_connection_wait_time = RECONNECT_SECONDS

    def work(self, burst: bool = False, *args: Any, **kwargs: Any) -> bool:
        turns.stopping.clear()
        _warm()
        if burst:
            sweep.sweep()
            return super().work(burst, *args, **kwargs)
        for chore, seconds in (
            (sweep.sweep_if_due, sweep.EVERY_SECONDS),
            (tidying.tidy_if_due, tidying.EVERY_SECONDS),
            (self._stay_listed, RECONNECT_SECONDS),
        ):
            Thread(target=sweep.repeat, args=(chore, seconds, turns.stopping), daemon=True).start()
        return super().work(burst, *args, **kwargs)

    def _stay_listed(self) -> None:
        """A Redis that was emptied has forgotten this worker, and the health check would too."""
        with suppress(RedisError):
            if self.pubsub_thread and not self.connection.hexists(self.key, "birth"):
                self.connection.hset(self.key, mapping=self.serialize())
                worker_registration.register(self)

    # RQ quits if Redis fails in any of the following. All of it is RQ's own bookkeeping: what
    # matters is in the database.

    def dequeue_job_and_maintain_ttl(self, *args: Any, **kwargs: Any) -> Any:
        while True:
            with _outlasting():
                return super().dequeue_job_and_maintain_ttl(*args, **kwargs)

    def check_for_suspension(self, burst: bool) -> None:
        with _outlasting():
            super().check_for_suspension(burst)

    def run_maintenance_tasks(self) -> None:
        with _outlasting():
            super().run_maintenance_tasks()  # type: ignore[no-untyped-call]

    def execute_job(self, *args: Any, **kwargs: Any) -> None:
        with _outlasting():
            super().execute_job(*args, **kwargs)

    def set_state(self, state: str, pipeline: Any = None) -> None:
        with _outlasting():
            super().set_state(state, pipeline)

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        with _outlasting():
            super().heartbeat(timeout, pipeline)

    def set_shutdown_requested_date(self) -> None:
        with suppress(RedisError):  # in a signal handler, so it would be raised in a document
            super().set_shutdown_requested_date()  # type: ignore[no-untyped-call]

    def teardown(self) -> None:
        turns.stopping.set()
        with suppress(RedisError):
            super().teardown()  # type: ignore[no-untyped-call]

    def handle_warm_shutdown_request(self) -> None:
        turns.stopping.set()
        super().handle_warm_shutdown_request()  # type: ignore[no-untyped-call]


@contextmanager
def _outlasting() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        logger.warning("Redis did not answer; the worker goes on: %s", error)
        sleep(RECONNECT_SECONDS)


def _warm() -> None:
    """What fails here fails again for each document, where users see the reason."""
    try:
        parsing.warm()
        if embedder := get_embedder():
            embedder.warm()
    except Exception as error:
        logger.warning("Could not get ready: %s", error)
