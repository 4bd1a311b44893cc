"""The web server's settings: `gunicorn --config python:project.gunicorn`."""

import os
from importlib import import_module

wsgi_app = "project.wsgi"
worker_class = "gthread"
# Each process holds its own copy of the indexes in use and of the model.
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4))
threads = 8
timeout = 120
graceful_timeout = 10
keepalive = 75  # longer than proxies keep a connection, so that they close it first
limit_request_line = 8190  # the dashboard keeps a filter in the address
loglevel = "warning"
control_socket_disable = True
preload_app = True


def on_starting(server: object) -> None:
    """Sluice imports these on first use. Here it is done once, and no request waits for it."""
    for module in (
        "project.urls",
        "sluice.ingestion.api.endpoints.submissions",
        "sluice.metadata.api.documents",
        "sluice.metadata.api.search",
    ):
        import_module(module)
    import_module("sluice.metadata.indexes").get_index()
