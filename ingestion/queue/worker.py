"""Sluice's own worker, for `rqworker --worker-class sluice.ingestion.queue.worker.Worker`."""

import logging
from threading import Event, Thread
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
        stopped = Event()
        for chore, seconds in (
            (sweep.sweep_if_due, sweep.EVERY_SECONDS),
            (tidying.tidy_if_due, tidying.EVERY_SECONDS),
        ):
            Thread(target=sweep.repeat, args=(chore, seconds, stopped), daemon=True).start()
        try:
            self._wait_for_redis()
            return super().work(burst, *args, **kwargs)
        finally:
            stopped.set()

    def execute_job(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().execute_job(*args, **kwargs)
        except RedisError as error:  # RQ's bookkeeping; what matters is in the database
            logger.warning("Redis was lost during a turn: %s", error)
            self._wait_for_redis()

    def dequeue_job_and_maintain_ttl(self, *args: Any, **kwargs: Any) -> Any:
        while True:
            try:
                return super().dequeue_job_and_maintain_ttl(*args, **kwargs)
            except RedisError as error:
                logger.warning("Redis was lost between turns: %s", error)
                sleep(RECONNECT_SECONDS)

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        if pipeline is not None:
            super().heartbeat(timeout, pipeline)
            return
        try:
            if not self.connection.hexists(self.key, "birth"):  # Redis has forgotten this worker
                self.connection.hset(self.key, mapping=self.serialize())
                worker_registration.register(self)
            super().heartbeat(timeout)
        except RedisError as error:
            logger.warning("Redis missed a heartbeat: %s", error)

    def handle_warm_shutdown_request(self) -> None:
        turns.stopping.set()
        super().handle_warm_shutdown_request()  # type: ignore[no-untyped-call]

    def _wait_for_redis(self) -> None:
        while not turns.stopping.is_set():
            try:
                self.connection.ping()
                return
            except RedisError:
                sleep(RECONNECT_SECONDS)


def _warm() -> None:
    """What fails here fails again for each document, where users see the reason."""
    try:
        parsing.warm()
        if embedder := get_embedder():
            embedder.warm()
    except Exception as error:
        logger.warning("Could not get ready: %s", error)
