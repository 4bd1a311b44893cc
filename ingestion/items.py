"""What is submitted, and the checks on it that need no database."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import PurePath
from typing import IO, Any, TypeAlias

from django.core.files import File

from sluice.ingestion import parsing
from sluice.ingestion.cleaning import clean, clean_external_id, clean_metadata, clean_name
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, TooLarge

HEAD_BYTES = 8192
MAX_STAMP = 200

Upload: TypeAlias = "bytes | IO[bytes] | File[Any]"


@dataclass(frozen=True, kw_only=True, slots=True)
class Item:
    """A `text` or a `file`. With `metadata` left out, a known document keeps its own."""

    name: str | None = None
    text: str | None = None
    file: "Upload | None" = None
    external_id: str | None = None
    metadata: Mapping[str, Any] | None = None
    stamp: str = ""  # a connector's mark of this content


@dataclass(kw_only=True, slots=True)
class Entry:
    """An item that has been checked and hashed."""

    name: str
    file_name: str
    text: str
    file: "File[Any] | None"
    external_id: str | None
    metadata: dict[str, Any] | None
    stamp: str
    content_hash: str
    size: int
    media_type: str
    stored_as: str = ""

    @property
    def key(self) -> str | tuple[str, str]:
        """What makes it the same document as another in its source."""
        return self.external_id or (self.name, self.content_hash)


def check(item: Item) -> Entry:
    if (item.text is None) == (item.file is None):
        raise Invalid("Give either a text or a file.", path="text")
    if not isinstance(item.text, str | None):
        raise Invalid("A text is a string. Send bytes as a file.", path="text")
    own_name = getattr(item.file, "name", None)
    own_name = PurePath(own_name).name if isinstance(own_name, str) else None
    name = clean_name(own_name if item.name is None else item.name)
    # The file's own name is the better hint to its format.
    file_name = clean_name(own_name) if own_name and PurePath(own_name).suffix else name
    text, file, head = clean(item.text or ""), None, None
    if item.file is None:
        encoded = text.encode()
        content_hash, size = sha256(encoded).hexdigest(), _within_limit(len(encoded))
    else:
        file = _rewindable(item.file)
        content_hash, size, head = _measure(file)
    return Entry(
        name=name,
        file_name=file_name,
        text=text,
        file=file,
        external_id=clean_external_id(item.external_id),
        metadata=None if item.metadata is None else clean_metadata(item.metadata),
        stamp=clean(item.stamp)[:MAX_STAMP],
        content_hash=content_hash,
        size=size,
        media_type=parsing.guess_media_type(file_name, head),
    )


def _rewindable(file: Upload) -> "File[Any]":
    if isinstance(file, bytes | bytearray):
        return File(BytesIO(file))
    if not hasattr(file, "read") or not isinstance(file.read(0), bytes):
        raise Invalid("A file is bytes, or a file opened in binary mode.", path="file")
    if not hasattr(file, "seekable") or not file.seekable():
        return File(BytesIO(file.read(conf().MAX_FILE_BYTES + 1)))
    return file if isinstance(file, File) else File(file)


def _measure(file: "File[Any]") -> tuple[str, int, bytes]:
    digest, size, head = sha256(), 0, b""
    for chunk in file.chunks():
        digest.update(chunk)
        size = _within_limit(size + len(chunk))
        head = head or chunk[:HEAD_BYTES]
    return digest.hexdigest(), size, head


def _within_limit(size: int) -> int:
    if size > (limit := conf().MAX_FILE_BYTES):
        raise TooLarge(f"A document can take {limit:,} bytes at most.", path="file")
    return size
