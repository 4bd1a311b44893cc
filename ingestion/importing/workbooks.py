"""Reads one sheet of an XLSX, XLS or ODS workbook."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    PasswordError,
    SheetVisibleEnum,
)

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.cell_formats import CellFormats, cell_formats
from sluice.ingestion.importing.cells import as_shown
from sluice.ingestion.importing.layouts import Layout, fold
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.sheets import Sheet


def workbook_sheet(path: Path, layout: Layout, report: Report) -> Sheet:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = [
            _load(workbook, sheet.name)
            for sheet in workbook.sheets_metadata
            if (
                fold(sheet.name) == fold(layout.sheet)
                if layout.sheet
                else sheet.visible == SheetVisibleEnum.Visible
            )
        ]
    except PasswordError:
        raise Invalid(f"{path.name} is encrypted. Save it without a password.") from None
    except CalamineError:
        raise Invalid(f"{path.name} is damaged or encrypted, or is not a workbook.") from None
    if not sheets:
        raise Invalid(f"{path.name} has no such sheet. It has {workbook.sheet_names}.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if sheet.start is None:
        raise Invalid(f"{path.name} is empty.")
    if others := [other.name for other in sheets if other is not sheet and other.start]:
        report.note(f"Sheet {sheet.name!r} is read. For one of {others}, use --sheet.")
    formats = _formats(path, sheet.name, report)
    return Sheet(lambda: _records(sheet, formats), "", layout, report)


def _formats(path: Path, sheet: str, report: Report) -> CellFormats:
    formats = cell_formats(path, sheet)
    if formats is None:
        report.note(
            f"The number formats of {path.name} are not read, so 12% is 0.12 and 007 is 7. "
            "To keep them, save it as XLSX or CSV."
        )
    elif unsaved := formats.unsaved:
        more = f" and {len(unsaved) - 5:,} more" if unsaved[5:] else ""
        report.note(
            f"Formulas with no saved value are read as empty: {', '.join(unsaved[:5])}{more}. "
            f"Open {path.name} in a spreadsheet program and save it to calculate them."
        )
    return formats or CellFormats()


def _load(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _records(sheet: CalamineSheet, formats: CellFormats) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows belongs to each."""
    left = sheet.start[1] if sheet.start else 0
    merges = defaultdict(list)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            merges[top].append((column - left, bottom))
    carried: list[tuple[int, int, Any]] = []
    for number, row in enumerate(sheet.iter_rows()):
        cells = [_cell(value) for value in row]
        for column, show in formats.by_row.get(number, {}).items():
            if 0 <= (at := column - left) < len(cells) and type(cells[at]) in (int, float):
                cells[at] = show(cells[at])
        carried = [merge for merge in carried if merge[1] >= number]
        for column, _, value in carried if any(cell != "" for cell in cells) else []:
            cells[column] = value
        starting = merges.get(number, [])
        carried += [(at, bottom, cells[at]) for at, bottom in starting if 0 <= at < len(cells)]
        yield cells


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return as_shown(value)
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date()
    return value if isinstance(value, int | date) else str(value).strip()
