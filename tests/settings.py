import os
import tempfile

import dj_database_url

HOME = tempfile.mkdtemp(prefix="sluice-tests-")
SECRET_KEY = "tests"
TIME_ZONE = "UTC"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "rest_framework",
    "django_rq",
    "sluice.ingestion",
    "sluice.metadata",
    "sluice.dashboard",
]
DATABASES = {"default": dj_database_url.config(default=f"sqlite:///{HOME}/db.sqlite3")}
MEDIA_ROOT = f"{HOME}/files"
REDIS_URL = os.environ.get("REDIS_URL", f"unix://{HOME}/redis.sock")
RQ_QUEUES = {name: {"URL": REDIS_URL} for name in ("sluice", "sluice-priority")}
SLUICE = {"EMBEDDER": None, "INDEX_FOLDER": f"{HOME}/index"}
