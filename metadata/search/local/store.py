"""A tenant's saved index: its segments, and a manifest that names them with the feed position."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from pyroaring import FrozenBitMap

from sluice.metadata.feed import Position, Progress
from sluice.metadata.search.analysis import get_analyzer
from sluice.metadata.search.local.files import read_segment, write_segment
from sluice.metadata.search.local.segments import Segment
from sluice.metadata.search.local.stack import Stack

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    progress: Progress
    segments: list[str]
    passages: int


@dataclass(frozen=True)
class State:
    """An index at one point of the feed. Its first segments are the manifest's."""

    stack: Stack = field(default_factory=Stack)
    progress: Progress | None = None
    manifest: Manifest | None = None

    @property
    def saved(self) -> int:
        return len(self.manifest.segments) if self.manifest else 0


def version() -> str:
    return f"{FORMAT} {get_analyzer().name}"


def read_manifest(folder: Path) -> Manifest | None:
    """None if it is missing, damaged or outdated."""
    try:
        written, position, owed, segments, passages = orjson.loads((folder / MANIFEST).read_bytes())
        progress = Progress(Position(*position), FrozenBitMap.deserialize(bytes.fromhex(owed)))
    except (OSError, TypeError, ValueError):
        return None
    return Manifest(progress, segments, passages) if written == version() else None


def load(folder: Path, known: Iterable[Segment] = ()) -> State:
    """Takes no lock. What can't be read is an empty state, which is then rebuilt."""
    have = {segment.name: segment for segment in known}
    tried = None
    while (manifest := read_manifest(folder)) and manifest != tried:
        try:
            segments = [
                have[n] if n in have else read_segment(folder, n) for n in manifest.segments
            ]
            return State(Stack(segments), manifest.progress, manifest)
        except (OSError, ValueError):  # damaged, or merged away meanwhile
            tried = manifest
    return State()


def write(folder: Path, stack: Stack) -> Stack:
    """Moves new segments from memory to files. The caller holds the lock."""
    written = []
    for segment in stack.segments:
        if not (folder / segment.name).exists():
            write_segment(folder, segment)
            segment = read_segment(folder, segment.name)
        written.append(segment)
    return Stack(written)


def commit(folder: Path, stack: Stack, progress: Progress) -> State:
    """Makes these written segments the index, at once. The caller holds the lock."""
    names = [segment.name for segment in stack.segments]
    manifest = Manifest(progress, names, sum(stack.sizes))
    owed = progress.owed.serialize().hex()
    draft = folder / "draft.json"
    draft.write_bytes(
        orjson.dumps([version(), tuple(progress.position), owed, names, manifest.passages])
    )
    draft.replace(folder / MANIFEST)
    # Those who have mapped a file keep it until they let go.
    for name in {path.name for path in folder.iterdir()} - {MANIFEST, *names}:
        (folder / name).unlink()
    return State(stack, progress, manifest)
