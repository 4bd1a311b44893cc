"""Reads a file or a text into passages."""

import mimetypes
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing.decoding import decode, encoding_of
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.formats.markdown import write_markdown
from sluice.ingestion.splitting import Chunk, split

__all__ = ["Chunk", "Draft", "Reading", "encoding_of", "guess_media_type", "read", "warm"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    chunks: list[Chunk]
    media_type: str
    properties: dict[str, Any]
    front_matter: dict[str, Any]
    warnings: list[str]
    parse_seconds: float
    split_seconds: float


def read(
    content: bytes | str, name: str, *, chunk_size: int = 1000, chunk_overlap: int = 0
) -> Reading:
    began = perf_counter()
    draft = Draft()
    write_markdown(content if isinstance(content, str) else decode(content), draft)
    parsed = perf_counter()
    chunks = split(draft, chunk_size, chunk_overlap)
    if not chunks:
        raise ProcessingError("The document is empty. Submit it with its content.", code="empty")
    return Reading(
        chunks=chunks,
        media_type=guess_media_type(name, None),
        properties=draft.properties,
        front_matter=draft.front_matter,
        warnings=draft.warnings,
        parse_seconds=parsed - began,
        split_seconds=perf_counter() - parsed,
    )


def warm() -> None:
    """Get ready ahead of the first file."""
    encoding_of(b"")


def guess_media_type(name: str, head: bytes | None = None) -> str:
    return mimetypes.guess_type(name)[0] or "text/plain"
