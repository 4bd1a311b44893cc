"""Parses and splits in this process. Files are brought here by `isolation`, in its child."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.catalogue import FORMATS, named
from sluice.ingestion.parsing.detection import detect, guess_media_type
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.markdown import write_document
from sluice.ingestion.splitting import Chunk, split

logger = logging.getLogger("sluice.parsing")


class Parser(Protocol):
    """A host's parser: a class named in `SLUICE["PARSERS"]`, made without arguments."""

    media_type: str

    def accepts(self, file: File) -> bool: ...

    def parse(self, file: File, draft: Draft) -> None: ...


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    chunks: list[Chunk]
    media_type: str
    properties: dict[str, Any]  # title, author, created and pages, where the file has them
    front_matter: dict[str, Any]
    warnings: list[str]
    split_seconds: float


class Splitting(NamedTuple):
    size: int
    overlap: int


def read_here(
    source: File | str, name: str, splitting: Splitting, on_parsed: Callable[[], object] | None
) -> Reading:
    draft = Draft()
    if isinstance(source, File):
        media_type = parse(source, draft)
    else:
        media_type = guess_media_type(name)
        write_document(source, draft)
    if on_parsed:
        on_parsed()
    parsed = perf_counter()
    chunks = split(draft, *splitting)
    if not chunks:
        raise failures.empty()
    return Reading(
        chunks=chunks,
        media_type=media_type,
        properties=draft.properties,
        front_matter=draft.front_matter,
        warnings=draft.warnings,
        split_seconds=perf_counter() - parsed,
    )


def parse(file: File, draft: Draft) -> str:
    """Write the file into the draft, and return its media type."""
    for path in file.job.parsers:
        try:
            parser = _host_parser(path)
            if parser.accepts(file):
                parser.parse(file, draft)
                return parser.media_type
        except (ProcessingError, MemoryError):
            raise
        except Exception as error:
            logger.exception("The parser %s failed.", path)
            raise ProcessingError(
                f"The site's parser {path} failed with {type(error).__name__}. Its log says more.",
                code="parser_error",
                permanent=False,
            ) from error
    return _parse_built_in(file, draft)


@cache
def _host_parser(path: str) -> Parser:
    make: Callable[[], Parser] = resolve_name(path)
    return make()


def _parse_built_in(file: File, draft: Draft) -> str:
    key = named(file.extension)
    try:
        key = detect(file)
        resolve_name(f"{__package__}.formats.{FORMATS[key].reader}")(file, draft)
    except (ProcessingError, MemoryError, SystemExit):
        raise
    except ModuleNotFoundError as error:
        raise failures.needs_formats(error.name) from error
    except BaseException as error:  # Rust's panics are no Exception
        # Not its text, which may quote the file
        logger.warning("Could not parse a file as %s: %s", key, type(error).__name__)
        raise failures.corrupt(FORMATS[key].kind if key else "file") from error
    if draft.is_blank:
        raise failures.empty() if key in ("txt", "md") else failures.no_text(FORMATS[key].kind)
    return FORMATS[key].media_type
