"""Settings of the tests, and of the processes that they start."""

import atexit
import json
import os
import shutil
import tempfile
from pathlib import Path

from project import home
from project.base import *  # noqa: F403
from project.databases import database

if "SLUICE_TEST_HOME" not in os.environ:  # pytest has set it; mypy and manage.py have not
    os.environ["SLUICE_TEST_HOME"] = tempfile.mkdtemp(prefix="sluice-tests-")
    atexit.register(shutil.rmtree, os.environ["SLUICE_TEST_HOME"], ignore_errors=True)
HOME = Path(os.environ["SLUICE_TEST_HOME"])

SECRET_KEY = "tests"
ALLOWED_HOSTS = ["*"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MEDIA_ROOT = HOME / "files"
MEDIA_URL = "/media/"
REST_FRAMEWORK = {"TEST_REQUEST_DEFAULT_FORMAT": "json"}

# The test database has the same name as the "real" one, so that other processes find it.
_database = database(os.environ.get("SLUICE_TEST_DATABASE") or f"sqlite:///{HOME}/db.sqlite3")
_database |= {"CONN_MAX_AGE": 0, "TEST": {"NAME": _database["NAME"]}}
if "init_command" in _database.get("OPTIONS", {}):
    _database["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES = {"default": _database}

# Nothing listens here unless the test asks for `redis_url`.
REDIS_URL = home.redis_url(HOME)
RQ_QUEUES = {name: {"URL": REDIS_URL} for name in ("sluice", "sluice-priority")}

SLUICE = {"EMBEDDER": None, "INDEX_FOLDER": str(HOME / "index")}
SLUICE |= json.loads(os.environ.get("SLUICE_TEST_SETTINGS", "{}"))
