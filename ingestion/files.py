"""Stored files. They lie in `sluice/<tenant's UUID>/<day>/`, under random names."""

import logging
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from io import BytesIO
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import Storage, storages
from django.db import transaction
from django.utils import timezone

from sluice.ingestion import rows
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import Tenant, Trash, Version

logger = logging.getLogger("sluice.files")

# A file is stored before its rows are committed, so a young one may yet get them.
ORPHANED_AFTER_DAYS = 2
SEARCHED_DAYS = 30


def storage() -> Storage:
    return storages[conf().STORAGE]


def folder_of(tenant: Tenant) -> str:
    return f"sluice/{tenant.uuid}/"


def store(tenant: Tenant, content: "File[Any]") -> str:
    content.seek(0)
    name = f"{folder_of(tenant)}{timezone.now():%Y%m%d}/{secrets.token_hex(16)}"
    # Wrapped, since a storage would move an upload's temporary file away from its owner.
    return storage().save(name, File(content))


def open_version(version: Version) -> IO[bytes]:
    if not version.file:
        return BytesIO(version.text.encode())
    try:
        return storage().open(version.file)
    except FileNotFoundError:
        raise NotFound(
            "The stored file has vanished. Upload it again.", code="file_missing"
        ) from None


def discard(names: Collection[str]) -> None:
    """Remove files, or folders ending in `/`, once this transaction has committed."""
    if names:
        trash = Trash.objects.bulk_create(Trash(name=name) for name in names)
        transaction.on_commit(lambda: empty_trash(trash), using=rows.database(), robust=True)


def empty_trash(trash: Collection[Trash]) -> None:
    """What can't be removed now stays in the trash for the next tidying."""
    removed = []
    for entry in trash:
        try:
            for name in list(_walk(entry.name)) if entry.name.endswith("/") else [entry.name]:
                storage().delete(name)
        except Exception:
            logger.exception("Could not remove %s", entry.name)
        else:
            removed.append(entry.pk)
    for chunk in rows.chunks(removed):
        with rows.atomic():
            Trash.objects.filter(pk__in=chunk).delete()


def remove_orphans(tenant: Tenant) -> None:
    """Remove the files of submissions that were rolled back or killed."""
    today, folder = timezone.now(), folder_of(tenant)
    first, last = (today - timedelta(days) for days in (SEARCHED_DAYS, ORPHANED_AFTER_DAYS))
    days = [day for day in _list(folder)[0] if f"{first:%Y%m%d}" <= day <= f"{last:%Y%m%d}"]
    if not days:
        return
    recent = Version.objects.filter(document__tenant=tenant, created_at__gte=first - timedelta(2))
    kept = set(recent.exclude(file="").values_list("file", flat=True))
    for day in days:
        for name in _list(f"{folder}{day}/")[1]:
            if (path := f"{folder}{day}/{name}") not in kept:
                storage().delete(path)


def _list(folder: str) -> tuple[list[str], list[str]]:
    with suppress(FileNotFoundError, NotImplementedError):
        return storage().listdir(folder)
    return [], []


def _walk(folder: str) -> Iterator[str]:
    """Everything in the folder, and then the folder."""
    folders, names = _list(folder)
    for inner in folders:
        yield from _walk(f"{folder}{inner}/")
    yield from (folder + name for name in names)
    yield folder
