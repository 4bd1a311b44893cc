"""Mistakes in the host site's other settings, and in its URLs."""

from collections.abc import Iterator

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.checks import CheckMessage, Error, Warning
from django.db import connections, router
from django.urls import NoReverseMatch, reverse

from sluice.ingestion.conf import conf
from sluice.ingestion.models import Tenant
from sluice.ingestion.models.tenants import PRIORITY_QUEUE, QUEUE
from sluice.ingestion.staff import admin_site

STRICT_ISOLATION = (3, 4)  # psycopg's REPEATABLE_READ and SERIALIZABLE
SQLITE_OPTIONS = {
    "init_command": "PRAGMA journal_mode=WAL",
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
}


def installed_apps() -> Iterator[CheckMessage]:
    needed = ["django.contrib.auth", "rest_framework", "django_rq", "sluice.metadata"]
    if apps.is_installed("sluice.dashboard"):
        needed.append("django.contrib.admin")
    for app in needed:
        if not apps.is_installed(app):
            yield Error(
                f"Sluice needs the app {app!r}.", hint="Add it to INSTALLED_APPS.", id="sluice.E010"
            )


def queues() -> Iterator[CheckMessage]:
    if conf().INLINE:
        return
    configured = getattr(settings, "RQ_QUEUES", {})
    if missing := [name for name in (QUEUE, PRIORITY_QUEUE) if name not in configured]:
        entries = ", ".join(f"{name!r}: {{'URL': 'redis://localhost:6379/0'}}" for name in missing)
        yield Error(
            f"RQ_QUEUES lacks {' and '.join(map(repr, missing))}.",
            hint=f"Add {entries}. To run without Redis, set SLUICE['INLINE'] to True.",
            id="sluice.E011",
        )
        return
    places = ("URL", "HOST", "PORT", "DB", "UNIX_SOCKET_PATH", "USE_REDIS_CACHE", "SENTINELS")
    if any(configured[QUEUE].get(key) != configured[PRIORITY_QUEUE].get(key) for key in places):
        yield Error(
            f"The queues {QUEUE!r} and {PRIORITY_QUEUE!r} differ in their Redis, so no worker can "
            "serve both.",
            hint="Give both the same connection in RQ_QUEUES.",
            id="sluice.E012",
        )


def database() -> Iterator[CheckMessage]:
    connection = connections[router.db_for_write(Tenant)]
    entry = f"DATABASES[{connection.alias!r}]"
    if connection.vendor not in ("sqlite", "postgresql"):
        yield Error(
            f"Sluice does not run on {connection.display_name}.",
            hint=f"Make {entry} PostgreSQL or SQLite.",
            id="sluice.E013",
        )
    elif connection.vendor == "sqlite" and not connection.is_in_memory_db():  # type: ignore[attr-defined]
        options = connection.settings_dict["OPTIONS"]
        logs_ahead = "journal_mode=wal" in options.get("init_command", "").lower().replace(" ", "")
        if not logs_ahead or str(options.get("transaction_mode")).upper() != "IMMEDIATE":
            yield Warning(
                "With these SQLite options, a worker and a request that write at once fail with "
                "'database is locked'.",
                hint=f"Set {entry}['OPTIONS'] to {SQLITE_OPTIONS}.",
                id="sluice.W014",
            )
    if connection.settings_dict["OPTIONS"].get("isolation_level") in STRICT_ISOLATION:
        yield Error(
            "Above READ COMMITTED, a request fails when a worker has written meanwhile.",
            hint=f"Take 'isolation_level' out of {entry}['OPTIONS'].",
            id="sluice.E020",
        )
    if connection.alias != router.db_for_write(get_user_model()):
        yield Error(
            "Sluice's memberships refer to users, who are in another database.",
            hint="Route Sluice's apps to the database of AUTH_USER_MODEL.",
            id="sluice.E021",
        )


def time_zones() -> Iterator[CheckMessage]:
    if not settings.USE_TZ:
        yield Warning(
            "Without time zones, a change of the clocks can delay recovery by an hour.",
            hint="Set USE_TZ to True.",
            id="sluice.W015",
        )


def storage() -> Iterator[CheckMessage]:
    alias = conf().STORAGE
    entry = settings.STORAGES.get(alias)
    if entry is None:
        yield Error(
            f"SLUICE['STORAGE'] is {alias!r}, which is not in STORAGES.",
            hint=f"Add it there, or choose one of {', '.join(map(repr, settings.STORAGES))}.",
            id="sluice.E016",
        )
    elif entry["BACKEND"] == "django.core.files.storage.FileSystemStorage" and not (
        settings.MEDIA_ROOT or entry.get("OPTIONS", {}).get("location")
    ):
        yield Warning(
            "Uploaded files would be kept in whichever folder the process was started from, where "
            "a worker may not find them.",
            hint="Set MEDIA_ROOT, or name a storage with a 'location' in SLUICE['STORAGE'].",
            id="sluice.W017",
        )


def urls() -> Iterator[CheckMessage]:
    if not getattr(settings, "ROOT_URLCONF", None):
        return
    if not _routed("sluice:api-health"):
        yield Warning(
            "Sluice's API and pages have no address.",
            hint="Add path('', include('sluice.urls')) to the root urlpatterns, under any prefix "
            "but in no other namespace.",
            id="sluice.W018",
        )
    elif apps.is_installed("sluice.dashboard") and not _routed(f"{admin_site().name}:login"):
        yield Warning(
            f"The dashboard logs people in through {conf().ADMIN_SITE}, which has no address.",
            hint="Add its `urls` to urlpatterns, or name your own admin site in "
            "SLUICE['ADMIN_SITE'].",
            id="sluice.W019",
        )


def _routed(name: str) -> bool:
    try:
        reverse(name)
    except NoReverseMatch:
        return False
    return True
