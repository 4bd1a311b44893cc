"""The web server's settings: `gunicorn --config python:project.gunicorn`."""

import os

wsgi_app = "project.wsgi"
worker_class = "gthread"
# Each process holds its own copy of the indexes in use and of the model.
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4))
threads = 8
timeout = 120
graceful_timeout = 10
loglevel = "warning"
control_socket_disable = True
