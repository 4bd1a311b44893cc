"""The web server's settings: `gunicorn --config python:project.gunicorn`."""

import os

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
