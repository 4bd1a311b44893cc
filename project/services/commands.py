"""The command lines of the ready site's processes, to be run in the checkout."""

import sys

WARM_WORKER = "sluice.ingestion.queue.worker.Worker"


def manage(*arguments: str) -> list[str]:
    return [sys.executable, "manage.py", *arguments]


def worker() -> list[str]:
    queues = ["sluice-priority", "sluice"]
    return manage("rqworker", *queues, "--worker-class", WARM_WORKER, "--verbosity", "0")


def web_server(address: int | str) -> list[str]:
    """`address` is a port of loopback, or any of gunicorn's addresses."""
    bind = f"127.0.0.1:{address}" if isinstance(address, int) else address
    config = ["--config", "python:project.gunicorn"]
    return [sys.executable, "-m", "gunicorn", *config, "--bind", bind]
