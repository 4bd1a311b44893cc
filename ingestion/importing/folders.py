"""Lists and opens the files of a folder, never through a link that leads out of it."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

# What operating systems and Office leave beside people's files. So are names starting with `.`.
LITTER = frozenset(["thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "lost+found", "icon\r"])
# With Linux's O_PATH, a folder on the way need not be readable.
ON_THE_WAY = os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)
LEADS_OUT = "It is a link that leads out of the folder."


class Found(NamedTuple):
    path: str  # inside the folder, with `/`
    fault: str = ""  # why it is left out


def walk(folder: Path, after: Sequence[str] = ()) -> Iterator[Found]:
    """The files in order, from the one after the path with these parts. Raises `OSError`."""
    return _walk(folder.resolve(), "", after)


def _walk(root: Path, prefix: str, after: Sequence[str]) -> Iterator[Found]:
    with os.scandir(root / prefix) as listing:
        entries = [entry for entry in listing if not after or entry.name >= after[0]]
    for entry in sorted(entries, key=lambda entry: entry.name):
        name, path = entry.name, prefix + entry.name
        resumed = bool(after) and name == after[0]
        if name.startswith((".", "~$")) or name.lower() in LITTER or (resumed and not after[1:]):
            continue
        try:
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(root, path + "/", after[1:] if resumed else ())
            elif entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(root):
                yield Found(path, LEADS_OUT)
            elif entry.is_file():
                yield Found(path)
        except OSError as error:
            yield Found(path, unreadable(error))


def open_inside(folder: Path, path: str) -> IO[bytes]:
    """Opens a regular file, even if links were swapped in since it was listed. Raises `OSError`.

    `folder` has no links in it.
    """
    try:
        descriptor = _open_without_links([*folder.parts, *path.split("/")])
    except OSError:
        target = Path(os.path.realpath(folder / path))
        if not target.is_relative_to(folder):
            raise OSError(None, "a link leads out of the folder") from None
        descriptor = _open_without_links(target.parts)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(None, "it is not a regular file")
    return os.fdopen(descriptor, "rb")


def _open_without_links(parts: Sequence[str]) -> int:
    descriptor = os.open(parts[0], ON_THE_WAY)
    for at, part in enumerate(parts[1:], 2):
        flags, parent = ON_THE_WAY if at < len(parts) else os.O_RDONLY | os.O_NONBLOCK, descriptor
        try:
            descriptor = os.open(part, flags | os.O_NOFOLLOW, dir_fd=parent)
        finally:
            os.close(parent)
    return descriptor


def unreadable(error: OSError) -> str:
    return f"It can't be read: {error.strerror}."


def shown(path: str) -> str:
    """A path as text, with bytes that aren't UTF-8 escaped, so that two paths never read alike."""
    return os.fsencode(path).decode(errors="backslashreplace")
