"""A snapshot on disk: a file for each segment, and a manifest that is replaced atomically."""

import mmap
import os
import secrets
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pyroaring import FrozenBitMap

from sluice.metadata.feed import Position, Progress
from sluice.metadata.indexes.base import reading_version
from sluice.metadata.indexes.local.parts import Part
from sluice.metadata.indexes.local.segments import Segment
from sluice.metadata.indexes.local.snapshots import Snapshot

FORMAT = 2
MANIFEST = "manifest"
# A smaller file is read instead, since each mapping holds a file descriptor.
MAPPED_FROM = 4 * 1024 * 1024
Stamp = tuple[int, int, int] | None


def stamp(folder: Path) -> Stamp:
    """Changes whenever the manifest does."""
    try:
        status = os.stat(f"{folder}/{MANIFEST}")  # noqa: PTH116 - every filter comes here
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def is_intact(folder: Path, parts: Sequence[Part]) -> bool:
    """Reading a mapped file that has been cut short would kill the process."""
    try:
        return all(_file(folder, part.file[0]) == part.file for part in parts if part.file)
    except OSError:
        return False


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    """None if it is missing, damaged or outdated."""
    try:
        manifest: dict[str, Any] = orjson.loads(zlib.decompress((folder / MANIFEST).read_bytes()))
    except (OSError, zlib.error):
        return None
    return manifest if manifest["version"] == [FORMAT, reading_version()] else None


def read_progress(folder: Path) -> Progress | None:
    manifest = _read_manifest(folder)
    return _progress(manifest) if manifest else None


def _progress(manifest: dict[str, Any]) -> Progress:
    owed = FrozenBitMap.deserialize(b64decode(manifest["owed"]))
    return Progress(Position(*manifest["position"]), owed)


def load(folder: Path, known: Sequence[Part] = ()) -> Snapshot | None:
    """None if anything is amiss. Without the lock, that may be because of a save going on."""
    if not (manifest := _read_manifest(folder)):
        return None
    segments = {part.file: part.segment for part in known}
    parts = []
    for name, size, time, count, mask in manifest["parts"]:
        try:
            if (file := _file(folder, name)) != (name, size, time):
                return None
            segment = segments.get(file) or _open(folder / name, size)
        except OSError:
            return None
        bits = np.frombuffer(b64decode(mask), np.uint8)
        alive = np.unpackbits(bits, count=len(segment)).view(bool) if mask else None
        parts.append(Part(segment, count, alive, file))
    progress = _progress(manifest)
    return Snapshot(progress.position, progress.owed, parts)


def save(folder: Path, snapshot: Snapshot) -> Snapshot:
    """The caller holds the lock."""
    parts = [write_part(folder, part) for part in snapshot.parts]
    manifest = {
        "version": [FORMAT, reading_version()],
        "position": list(snapshot.position),
        "owed": b64encode(snapshot.owed.serialize()).decode(),
        "parts": [[*(part.file or ()), part.count, _mask_text(part)] for part in parts],
    }
    # zlib's checksum shows a manifest that a crash has left incomplete.
    (folder / "draft").write_bytes(zlib.compress(orjson.dumps(manifest), 1))
    (folder / "draft").replace(folder / MANIFEST)
    for path in folder.glob("*.segment"):
        if not any(part.file and part.file[0] == path.name for part in parts):
            path.unlink(missing_ok=True)
    return replace(snapshot, parts=parts, unsaved=0)


def write_part(folder: Path, part: Part) -> Part:
    if part.file:
        return part
    path = folder / f"{secrets.token_hex(8)}.segment"
    with path.open("wb") as file:
        size = file.write(part.segment.buffer)
        file.flush()
        os.fsync(file.fileno())
    segment = _open(path, size) if size >= MAPPED_FROM else part.segment
    return replace(part, segment=segment, file=_file(folder, path.name))


def _open(path: Path, size: int) -> Segment:
    with path.open("rb") as file:
        if size < MAPPED_FROM:
            return Segment(file.read())
        return Segment(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _file(folder: Path, name: str) -> tuple[str, int, int]:
    status = os.stat(f"{folder}/{name}")  # noqa: PTH116
    return name, status.st_size, status.st_mtime_ns


def _mask_text(part: Part) -> str:
    return "" if part.alive is None else b64encode(np.packbits(part.alive).tobytes()).decode()
