from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it; in JSON Lines, the line
    cells: dict[str, Any]  # by column
    fault: str = ""  # why it can't be imported


class Catalogue(Protocol):
    """A file of rows, which can be read any number of times."""

    names: list[str]  # of the columns; in JSON Lines, the keys of the first rows
    delimiter: str
    typed: bool  # its values are final, and need no survey

    def rows(self) -> Iterator[Row]: ...
