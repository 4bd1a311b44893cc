"""Reads a file or a text into passages."""

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.decoding import encoding_of
from sluice.ingestion.parsing.detection import guess_media_type
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.reading import Parser, Reading, read_text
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
    content: bytes | str, name: str, *, chunk_size: int = 1000, chunk_overlap: int = 0
) -> Reading:
    """Parse and split, or raise `ProcessingError`. Bytes are parsed in a process of their own."""
    if isinstance(content, str):
        return read_text(content, name, chunk_size, chunk_overlap)
    if not content:
        raise failures.empty()
    # Imported here because it needs Django, which the child, importing this package, does not.
    from sluice.ingestion.parsing import isolation

    return isolation.read_apart(content, name, chunk_size, chunk_overlap)


def warm() -> None:
    """Start a parsers' process ahead of the first file, without waiting for it."""
    from sluice.ingestion.parsing import isolation

    isolation.start_ahead()
