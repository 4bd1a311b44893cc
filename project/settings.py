"""The ready site. The environment variables that it reads are listed in docs/operations.md."""

import json
import os
from typing import Any
from urllib.parse import quote

from project import home
from project.base import *  # noqa: F403
from project.base import MIDDLEWARE
from project.databases import database


def _listed(variable: str, separator: str = ",") -> list[str]:
    return [part.strip() for part in os.environ.get(variable, "").split(separator) if part.strip()]


HOME = home.home()
DEBUG = False
SECRET_KEY = os.environ.get("DJANGO_SECRET_KEY") or home.secret_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_listed("DJANGO_ALLOWED_HOSTS")]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
# Browsers share cookies between the ports of a host, so another site on localhost would clash.
SESSION_COOKIE_NAME = "sluice_session"
if os.environ.get("SLUICE_HTTPS") == "1":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

_sqlite = f"sqlite:///{quote(str(HOME / 'db.sqlite3'))}"
try:
    DATABASES = {"default": database(os.environ.get("DATABASE_URL") or _sqlite)}
except ValueError:
    raise SystemExit(
        "DATABASE_URL must be like postgres://user:password@host/name, with any special "
        "characters in the password percent-encoded."
    ) from None
REDIS_URL = os.environ.get("REDIS_URL") or home.redis_url(HOME)
RQ_QUEUES = {name: {"URL": REDIS_URL} for name in ("sluice", "sluice-priority")}
MEDIA_ROOT = HOME / "files"

# Served straight from the apps, so there is no collectstatic to forget after an upgrade.
MIDDLEWARE = [MIDDLEWARE[0], "whitenoise.middleware.WhiteNoiseMiddleware", *MIDDLEWARE[1:]]
WHITENOISE_USE_FINDERS = True

SLUICE: dict[str, Any] = {
    "INDEX_FOLDER": HOME / "index",
    "METRICS_TOKEN": os.environ.get("SLUICE_METRICS_TOKEN") or None,
    "FOLDER_ROOTS": _listed("SLUICE_FOLDER_ROOTS", os.pathsep),
}
if _embedder := os.environ.get("SLUICE_EMBEDDER"):
    SLUICE["EMBEDDER"] = None if _embedder.lower() == "none" else {"BACKEND": _embedder}
for _engine in ("elasticsearch", "opensearch"):
    if _url := os.environ.get(f"{_engine.upper()}_URL"):
        SLUICE["INDEX"] = {"BACKEND": _engine, "OPTIONS": {"url": _url}}
try:
    SLUICE |= json.loads(os.environ.get("SLUICE_SETTINGS") or "{}")
except (ValueError, TypeError) as error:
    raise SystemExit(f"SLUICE_SETTINGS must be a JSON object: {error}") from error

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        # These warn with a traceback for each try, and Sluice reports the failure itself.
        "opensearch": {"level": "ERROR"},
        "elastic_transport": {"level": "ERROR"},
        "sluice": {"level": os.environ.get("SLUICE_LOG_LEVEL", "WARNING").upper()},
    },
}
