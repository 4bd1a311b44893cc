"""Workbooks, CSV and TSV."""

import csv
import re
import sys
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from io import BytesIO, StringIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import compound, office, opendocument, sheet_extras
from sluice.ingestion.tables import delimited_rows, header_index

# calamine leaves as text a duration in ODS that is no time of day.
_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")


def read_xlsx(file: File, draft: Draft) -> None:
    office.describe(file.archive, draft)
    _write_workbook(file, draft, sheet_extras.of_xlsx(file.archive, draft.warnings))


def read_xls(file: File, draft: Draft) -> None:
    if compound.is_locked_workbook(file):
        raise failures.encrypted("workbook")
    compound.describe(file, draft)
    _write_workbook(file, draft, {})


def read_ods(file: File, draft: Draft) -> None:
    opendocument.open_package(file.archive, draft)
    _write_workbook(file, draft, sheet_extras.of_ods(file.archive))


def read_delimited(file: File, draft: Draft) -> None:
    csv.field_size_limit(sys.maxsize)  # this process is the parsers' own
    _write_rows(list(delimited_rows(StringIO(file.text))), draft)


def _write_workbook(file: File, draft: Draft, extras: Mapping[str, list[str]]) -> None:
    try:
        _write_sheets(file, draft, extras)
    except CalamineError as error:
        if "limit exceeded" not in str(error):
            raise
        raise ProcessingError(
            "A sheet spans too many cells. Delete any stray cells far below or right of its data.",
            code="too_large",
        ) from error


def _write_sheets(file: File, draft: Draft, extras: Mapping[str, list[str]]) -> None:
    workbook = CalamineWorkbook.from_filelike(BytesIO(file.content))
    draft.describe(pages=len(workbook.sheet_names))
    for number, sheet in enumerate(workbook.sheets_metadata, 1):
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        rows = [
            [cell if isinstance(cell, str) and cell[-1:] != "S" else _shown(cell) for cell in row]
            if row.count("") < len(row)
            else []
            for row in workbook.get_sheet_by_index(number - 1, load_merged_cells=False).iter_rows()
        ]
        texts = extras.get(sheet.name, [])
        if any(rows) or any(texts):
            draft.page(number)
            draft.heading(sheet.name)
            _write_rows(rows, draft)
            for text in texts:
                draft.paragraph(text)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, str) and (duration := _DURATION.fullmatch(value)):
        return duration.expand(r"\1\2:\3:\4")
    return str(value)


def _write_rows(rows: list[list[str]], draft: Draft) -> None:
    header = header_index(rows)
    for title in rows[:header]:
        draft.paragraph(" ".join(cell.strip() for cell in title if cell.strip()))
    draft.table(rows[header:])
