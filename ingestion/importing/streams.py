"""Reads a file that may be gzipped as bytes or as lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, TooLarge

GZIP = b"\x1f\x8b"


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(GZIP)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Invalid(f"{path.name} is a damaged or incomplete gzip file.") from None
    except OSError as error:
        raise Invalid(f"{path} can't be read: {error.strerror}.") from None


def lines_of(path: Path, encoding: str, *, errors: str = "strict") -> Iterator[str]:
    """Lines with their ends, and without a byte order mark."""
    limit = conf().MAX_FILE_BYTES
    with unpacked(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, errors, newline="")
        except LookupError:
            raise Invalid(f"There is no encoding called {encoding!r}.") from None
        with text:
            try:
                for number, line in enumerate(iter(partial(text.readline, limit), ""), 1):
                    if len(line) == limit:
                        raise TooLarge(f"Line {number} is over the limit of {limit:,} characters.")
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError:
                raise Invalid(
                    f"{path.name} is not all in {encoding}. "
                    "Save it as UTF-8, or name its encoding with --encoding."
                ) from None
