"""Finds a sheet's header row, and makes its cells into the names of columns."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.tables import SAMPLE_ROWS, header_index, is_odd_header

EXPORTED = {"$id", "$external_id"}


class Header(NamedTuple):
    number: int
    cells: list[str]


def find_header(rows: Iterable[list[str]], given: int | None, report: Report) -> Header:
    if given:
        cells = next(islice(rows, given - 1, None), [])
        if not any(cells):
            raise Invalid(f"Row {given} can't be the header: it is empty or can't be read.")
        return Header(given, cells)
    head = list(islice(rows, SAMPLE_ROWS))
    if not any(map(any, head)):
        raise Invalid("The catalogue has no header row: it is empty.")
    index = header_index(head)
    remedy = "To change that, use --header-row."
    if any(map(any, head[:index])):
        report.note(f"Row {index + 1} is the header; the rows above it are left out. {remedy}")
    elif is_odd_header(head[index]):
        report.note(f"Row {index + 1} is the header, though it may be a title or data. {remedy}")
    return Header(index + 1, head[index])


def column_names(header: Sequence[str], report: Report) -> list[str]:
    """Distinct, and fit to be metadata keys."""
    if EXPORTED.issubset(header):
        raise Invalid(
            "This is an export from Sluice. It holds no content, so its rows would replace "
            "documents with their metadata. To import it anyway, delete the columns that start "
            "with $, or rename those that you need, such as $name to name."
        )
    names: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()).lstrip("$ ") or f"column {position}"
        while name.casefold() in names:
            name = f"{name} {position}"
        if cell.startswith("$"):
            report.note(f"Column {cell!r} is called {name!r}, since no key may start with $.")
        names[name.casefold()] = name
    return list(names.values())
