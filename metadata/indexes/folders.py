"""The private folder of the local indexes: one folder and one lock for each kind and tenant."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured

from sluice.ingestion.conf import conf
from sluice.metadata.feed import Behind, Kind
from sluice.metadata.indexes.base import site_mark


def root() -> Path:
    if chosen := conf().INDEX_FOLDER:
        return Path(chosen)
    folder = Path(tempfile.gettempdir(), f"sluice-{os.getuid()}-{site_mark()}")
    folder.mkdir(0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise ImproperlyConfigured(f"{folder} is another user's. Set SLUICE['INDEX_FOLDER'].")
    return folder


def folder_of(kind: Kind, uuid: UUID) -> Path:
    return root() / kind / str(uuid)


def tenants_with(kind: Kind) -> list[UUID]:
    return [UUID(path.name) for path in root().glob(f"{kind}/{'?' * 8}-*-*-*-{'?' * 12}")]


def make(folder: Path) -> None:
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)


@contextmanager
def locked(folder: Path, until: float | None = None) -> Iterator[None]:
    """Makes the folder and holds its lock, against threads too. Raises `Behind` at `until`."""
    while True:
        make(folder)
        try:
            file = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            _acquire(file, until)
            # Whoever held the lock may have removed the folder.
            if _is_at(file, folder):
                yield
                return
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing isn't enough if a child has inherited it
            os.close(file)


def remove(folder: Path) -> None:
    if folder.exists():
        with locked(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _acquire(file: int, until: float | None) -> None:
    if until is None:
        return fcntl.flock(file, fcntl.LOCK_EX)
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() >= until:
            raise Behind
        time.sleep(0.005)


def _is_at(file: int, folder: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file), folder.stat())
    except FileNotFoundError:
        return False
