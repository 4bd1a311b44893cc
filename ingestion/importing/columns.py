"""Decides each column's type from all of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from shlex import quote
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.cells import BLANKS, LONGEST, Readings, as_text, readings
from sluice.ingestion.importing.dates import in_century, looks_like_date
from sluice.ingestion.importing.layouts import DATE_ORDERS, DECIMAL_MARKS, Layout, fold
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.rows import Row

Converter = Callable[[Any], Any]

CONVENTIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS, "boolean": ("",)}
REMEDIES = {
    "number": "--decimal . or --decimal ,",
    "date": "--date-order dmy or --date-order mdy",
}
TRUTHS = {"yes": True, "y": True, "1": True, "no": False, "n": False, "0": False}
# Spreadsheets count days from here, and show the count if a cell loses its format.
DAY_ZERO = date(1899, 12, 30)
RECENT_DAYS = (36_526, 51_136)  # 2000 to 2040
# A two-digit year may be this far ahead, and from 69 on it is in the 1900s, as in POSIX.
YEARS_AHEAD = 10
LAST_DOUBTFUL_YEAR = 2068
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass
class Column:
    """What has been seen of one column. Each example is a row's number and its cell."""

    name: str
    declared: str | None
    counts: Counter[str] = field(default_factory=Counter)  # by kind, or "text"
    examples: dict[str, str] = field(default_factory=dict)  # the first of each kind
    only: dict[str, str] = field(default_factory=dict)  # cells that fit one convention alone
    either: dict[str, str] = field(default_factory=dict)  # by kind: two readings that differ
    units: set[str] = field(default_factory=set)
    dressed: bool = False  # has a number that filters would not read as it is written
    places: set[int] = field(default_factory=set)  # how many decimals its numbers have
    padded: bool = False  # has a number like 3.10
    serials: int = 0  # whole numbers that could be a spreadsheet's recent days
    coded: bool = False  # has digits that are no number, like 007 or 1,2,3
    short_years: dict[int, str] = field(default_factory=dict)  # the first example of each
    unread_dates: int = 0

    def see(self, number: int, cell: Any) -> None:
        read = readings(cell)
        if read is None and cell.lower() in BLANKS:
            return
        kind = read.kind if read else "text"
        self.counts[kind] += 1
        if kind not in self.examples:
            self.examples[kind] = _example(number, cell)
        if read is None:
            self.coded = self.coded or cell.replace(",", "").isdigit()
            self.unread_dates += len(cell) <= LONGEST and looks_like_date(cell)
        elif isinstance(cell, str) and not cell.isdigit():
            self._see_spelling(number, cell, read)
        elif read.unit:
            self.units.add(read.unit)
            self.dressed = True
        elif kind == "number":
            self.serials += RECENT_DAYS[0] <= read.values["."] <= RECENT_DAYS[1]

    def _see_spelling(self, number: int, cell: str, read: Readings) -> None:
        if read.short_year is not None and read.short_year not in self.short_years:
            self.short_years[read.short_year] = _example(number, cell)
        if len(read.values) == 1:
            [convention] = read.values
            if convention not in self.only:
                self.only[convention] = _example(number, cell)
        elif read.kind not in self.either and len(set(read.values.values())) > 1:
            self.either[read.kind] = _example(number, cell)
        if read.kind == "number":
            self.units.add(read.unit)
            if not PLAIN_NUMBER.fullmatch(cell):
                self.dressed = True
            elif decimals := cell.partition(".")[2]:
                self.places.add(len(decimals))
                self.padded = self.padded or (len(decimals) > 1 and decimals.endswith("0"))

    @property
    def kind(self) -> str:
        if self.declared:
            return "date" if self.declared in DATE_ORDERS else self.declared
        if not self.counts:
            return "text"
        kind, count = self.counts.most_common(1)[0]
        strays = self.counts.total() - count
        if strays and not (count >= 4 * strays or (strays == 1 and count > 1)):
            return "text"
        if kind != "number":
            return kind
        # Filters read plain decimals in text as numbers too, so keeping text loses nothing,
        # whereas a number would turn the code 007 into 7 and the version 3.10 into 3.1.
        versions = self.padded and len(self.places) > 1 and "number" not in self.either
        if self.coded or len(self.units - {""}) > 1 or (not self.dressed and (strays or versions)):
            return "text"
        return kind


def _example(number: int, cell: Any) -> str:
    return f"row {number} has {as_text(cell)[:60]!r}"


class Survey:
    """Looks at every row, then converts rows."""

    def __init__(
        self, names: Iterable[str], layout: Layout, declared: Mapping[str, str], delimiter: str
    ) -> None:
        types = {**declared, **{fold(name): kind for name, kind in layout.types.items()}}
        self.columns = {name: Column(name, types.get(fold(name))) for name in names}
        self.given = {"number": layout.decimal, "date": layout.date_order}
        self.delimiter, self.latest_year = delimiter, layout.latest_year

    def see(self, row: Row) -> None:
        for name, cell in row.cells.items():
            if name in self.columns:
                self.columns[name].see(row.number, cell)

    def converters(self, report: Report) -> dict[str, Converter]:
        """Raises `Invalid`, naming every column that could be read in two ways."""
        converters, doubts = {}, []
        for name, column in self.columns.items():
            try:
                converters[name] = self._converter(column, report)
            except Invalid as doubt:
                doubts.append(doubt.message)
        if doubts:
            raise Invalid("\n".join(doubts), code="ambiguous_column")
        return converters

    def _converter(self, column: Column, report: Report) -> Converter:
        kind, counts = column.kind, column.counts
        if kind == "list":
            return _as_list
        if not column.declared and len(counts) > 1:
            usual, count = counts.most_common(1)[0]
            stray = next(example for other, example in column.examples.items() if other != usual)
            if usual != "text" and count * 2 > counts.total() and not column.coded:
                fate = "The column is" if kind == "text" else "Such cells are"
                report.note(
                    f"Column {column.name!r} mostly has {usual}s, but {stray}. {fate} kept as "
                    f"text; to refuse such rows, add --type {quote(f'{column.name}={usual}')}."
                )
        if kind == "text":
            if not column.declared and column.unread_dates * 2 > counts["text"]:
                report.note(
                    f"Column {column.name!r} is kept as text: {column.examples['text']}, which "
                    "can't be read as a date. If it is one, write it like 2024-03-25."
                )
            return as_text
        if not column.declared and column.serials == counts.total():
            report.note(
                f"Column {column.name!r} is read as numbers. If they are a spreadsheet's dates, "
                f"add --type {quote(f'{column.name}=date')}."
            )
        if units := column.units - {""}:
            report.note(f"Column {column.name!r} is read as numbers, without its {min(units)}.")
        convention = self._convention(column, kind)
        latest_year = self.latest_year or (_latest_year(column, report) if kind == "date" else 0)
        return partial(_convert, column, kind, convention, latest_year)

    def _convention(self, column: Column, kind: str) -> str:
        """The decimal mark or date order: as declared, or as the column or the file shows it."""
        if column.declared in DATE_ORDERS:
            return column.declared
        choices = CONVENTIONS[kind]
        shown = [choice for choice in choices if choice in column.only]
        given = self.given.get(kind)
        if len(shown) == 1 and (not given or kind not in column.either):
            return shown[0]
        if given:
            return given
        if not shown and kind not in column.either:
            return choices[0]
        elsewhere = {
            choice
            for other in self.columns.values()
            for choice in choices
            if choice in other.only and other.kind == kind
        }
        if not shown and len(elsewhere) == 1:
            return elsewhere.pop()
        if not shown and kind == "number" and self.delimiter == "," and not column.dressed:
            return "."  # whoever writes decimal commas separates columns with something else
        doubt = " and ".join(column.only[choice] for choice in shown) or column.either[kind]
        raise Invalid(
            f"The {kind}s in column {column.name!r} are ambiguous: {doubt}. Declare "
            f"{REMEDIES[kind]} or keep them as text with --type {quote(f'{column.name}=text')}."
        )


def _latest_year(column: Column, report: Report) -> int:
    """Years in the future are in doubt, unless all of the column's are near."""
    now = date.today().year
    latest = now + YEARS_AHEAD
    years = {2000 + year: example for year, example in column.short_years.items()}
    future = [year for year in years if now < year <= LAST_DOUBTFUL_YEAR]
    if future and max(years) > latest:
        year = max(future)
        raise Invalid(
            f"The years in column {column.name!r} are ambiguous: {years[year]}, which may be in "
            f"{year - 100} or {year}. Declare --latest-year {now} for dates in the past, or "
            f"--latest-year {year}."
        )
    if years:
        report.note(
            f"Two-digit years in column {column.name!r} are read as {latest - 99} to {latest}. "
            "To change that, use --latest-year."
        )
    return latest


def _convert(column: Column, kind: str, convention: str, latest_year: int, cell: Any) -> Any:
    read = readings(cell)
    if read and read.kind == kind and convention in read.values:
        value = read.values[convention]
        return value if read.short_year is None else in_century(value, read.short_year, latest_year)
    text = as_text(cell)
    if text.lower() in BLANKS:
        return None
    if not column.declared and not (read and read.kind == kind):
        return text
    if kind == "date" and re.fullmatch(r"[1-9]\d{4}", text):
        return (DAY_ZERO + timedelta(days=int(text))).isoformat()
    if kind == "boolean" and text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if kind == "number" and text.isascii() and text.isdigit() and len(text) < 100:
        return int(text)
    raise Invalid(f"{text[:60]!r} in column {column.name!r} is not a {kind} like the others.")


def _as_list(cell: Any) -> list[str]:
    text = as_text(cell)
    parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", text) else ",", text)
    return [part.strip() for part in parts if part.strip()]
