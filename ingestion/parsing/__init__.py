"""Reads a file or a text into passages."""

from collections.abc import Callable

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.decoding import encoding_of
from sluice.ingestion.parsing.detection import guess_media_type
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.reading import Parser, Reading, Splitting, read_here
from sluice.ingestion.splitting import Chunk

__all__ = [
    "Chunk",
    "Draft",
    "File",
    "Parser",
    "Reading",
    "encoding_of",
    "guess_media_type",
    "read",
    "warm",
]


def read(
    content: bytes | str,
    name: str,
    *,
    chunk_size: int = 1000,
    chunk_overlap: int = 0,
    on_parsed: Callable[[], object] | None = None,
) -> Reading:
    """Parse and split, or raise `ProcessingError`. Bytes are parsed in a process of their own.

    `on_parsed` is called, in this thread, between the two steps.
    """
    splitting = Splitting(chunk_size, chunk_overlap)
    if isinstance(content, str):
        return read_here(content, name, splitting, on_parsed)
    if not content:
        raise failures.empty()
    # Imported here because it needs Django, which the child, importing this package, does not.
    from sluice.ingestion.parsing import isolation

    return isolation.read_apart(content, name, splitting, on_parsed)


def warm() -> None:
    """Start a parsers' process ahead of the first file, without waiting for it."""
    from sluice.ingestion.parsing import isolation

    isolation.start_ahead()
