import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from sluice.ingestion.errors import Invalid

TYPES = ("text", "number", "date", "boolean", "list")
DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = (".", ",")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user declares about a catalogue. Whatever is left out is found from the file."""

    id_column: str | None = None  # blank: the rows have no ids
    name_column: str | None = None
    text_columns: Sequence[str] = ()
    file_column: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    latest_year: int | None = None  # that a year of two digits can mean
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # as a spreadsheet numbers it

    def __post_init__(self) -> None:
        if self.header_row is not None and self.header_row < 1:
            raise Invalid("The header row's number must be 1 or more.")
        if self.latest_year is not None and not 1000 <= self.latest_year <= 9999:
            raise Invalid("The latest year must have four digits.")
        choices = [(kind, TYPES + DATE_ORDERS) for kind in self.types.values()]
        for given, allowed in [
            *choices,
            (self.date_order, DATE_ORDERS),
            (self.decimal, DECIMAL_MARKS),
        ]:
            if given is not None and given not in allowed:
                raise Invalid(f"{given!r} is not one of {', '.join(map(repr, allowed))}.")

    @property
    def columns(self) -> list[str]:
        """Every column that is named here."""
        named = [self.id_column, self.name_column, self.file_column, *self.text_columns]
        return [column for column in [*named, *self.types] if column]


@lru_cache(maxsize=4096)
def fold(header: str) -> str:
    """One spelling for `File Name`, `file_name` and `FileName`."""
    return re.sub(r"(?<=.)[\s_-]+", "", unicodedata.normalize("NFKC", header).casefold().strip())
