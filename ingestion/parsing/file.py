"""A file to be parsed, and the limits that it is parsed under."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sluice.ingestion.parsing.decoding import decode

if TYPE_CHECKING:
    from olefile import OleFileIO

    from sluice.ingestion.parsing.archives import Archive


@dataclass(kw_only=True)
class Job:
    """What a file shares with the files inside it, so that nesting gains it no allowance."""

    parsers: tuple[str, ...]
    deadline: float  # by `time.monotonic()`
    max_unpacked: int
    unpacked: int = 0


@dataclass
class File:
    content: bytes
    name: str
    job: Job
    depth: int = 0  # how many files it is inside

    @property
    def extension(self) -> str:
        return extension_of(self.name)

    @cached_property
    def text(self) -> str:
        return decode(self.content)

    @cached_property
    def archive(self) -> "Archive":
        from sluice.ingestion.parsing.archives import Archive

        return Archive(self.content, self.job)

    @cached_property
    def compound(self) -> "OleFileIO":
        """The container of the older Microsoft formats."""
        from io import BytesIO

        from olefile import OleFileIO

        return OleFileIO(BytesIO(self.content))


def extension_of(name: str) -> str:
    """In lower case, without the dot."""
    return name.rpartition(".")[2].strip().lower() if "." in name else ""
