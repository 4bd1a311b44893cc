"""Reads CSV files and workbooks as rows under a header."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, SluiceError
from sluice.ingestion.importing.asides import data_rows
from sluice.ingestion.importing.cells import as_text
from sluice.ingestion.importing.headers import column_names, find_header
from sluice.ingestion.importing.layouts import Layout
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.rows import Row
from sluice.ingestion.importing.streams import lines_of, unpacked
from sluice.ingestion.parsing import encoding_of
from sluice.ingestion.tables import SAMPLE_ROWS, Unclosed, delimited_rows, header_index, sniff

# A row's cells, blank ones being "", or the reason why it could not be split into cells
Record = Sequence[Any] | Invalid

ENCODING_SAMPLE = 200_000


class Sheet:
    typed = False

    def __init__(
        self,
        records: Callable[[], Iterator[Record]],
        delimiter: str,
        layout: Layout,
        report: Report,
    ) -> None:
        self.records, self.delimiter, self.report = records, delimiter, report
        self.noted: set[str] = set()
        texts = (
            [] if isinstance(record, Invalid) else [as_text(cell) for cell in record]
            for record in records()
        )
        self.header_row, header = find_header(texts, layout.header_row, report)
        # In CSV, a cell to the right of the header is the sign of a stray separator.
        while delimiter and not header[-1]:
            header.pop()
        self.names = column_names(header, report)

    def rows(self) -> Iterator[Row]:
        return data_rows(self._filled_rows, self.names, lambda note: self._note_once(note, note))

    def _filled_rows(self) -> Iterator[Row]:
        for number, record in islice(enumerate(self.records(), 1), self.header_row, None):
            row = self._row(number, record)
            if row.cells or row.fault:
                yield row

    def _row(self, number: int, record: Record) -> Row:
        if isinstance(record, Invalid):
            return Row(number, {}, record.message)
        width = len(self.names)
        cells = {name: cell for name, cell in zip(self.names, record, strict=False) if cell != ""}
        if any(cell != "" for cell in record[width:]):
            return Row(
                number,
                cells,
                f"It has {len(record)} cells, and the header has {width}. "
                f"A cell that contains {self.delimiter!r} needs quotes around it.",
            )
        if cells and 1 < len(record) < width:
            self._note_once(
                "short",
                f"Row {number} has {len(record)} cells, and the header has {width}. "
                "In such rows the last columns are left empty.",
            )
        return Row(number, cells)

    def _note_once(self, subject: str, message: str) -> None:
        if subject not in self.noted:
            self.noted.add(subject)
            self.report.note(message)


def delimited_sheet(path: Path, layout: Layout, report: Report) -> Sheet:
    encoding = layout.encoding or encoding_of(_telling_bytes(path))
    if not layout.encoding and not encoding.lower().startswith(("utf", "ascii")):
        report.note(f"{path.name} is read as {encoding}. If letters look wrong, use --encoding.")
    csv.field_size_limit(max(csv.field_size_limit(), conf().MAX_FILE_BYTES))
    delimiter, _ = sniff(lines_of(path, encoding))
    return Sheet(lambda: _records(path, encoding), delimiter, layout, report)


def has_tabbed_rows(path: Path) -> bool:
    """Whether a text starts as a table, with as many tabs in each row as in its header."""
    lines = lines_of(path, encoding_of(_telling_bytes(path)), errors="replace")
    try:
        delimiter, lines = sniff(lines)
        rows = [row for row in islice(delimited_rows(lines), SAMPLE_ROWS) if row]
    except (csv.Error, SluiceError):
        return False
    if delimiter != "\t" or len(rows) < 2:
        return False
    # Excel pads its titles with tabs too. Code and outlines start their lines with them.
    return len(set(map(len, rows))) == 1 and sum(map(bool, rows[header_index(rows)])) > 1


def _telling_bytes(path: Path) -> bytes:
    """The file's start and its stretches that aren't ASCII, which may come late."""
    with unpacked(path) as file:
        sample = file.read(ENCODING_SAMPLE // 10)
        sample += file.readline(ENCODING_SAMPLE)
        while len(sample) < ENCODING_SAMPLE and (line := file.readline(conf().MAX_FILE_BYTES)):
            if not line.isascii():
                sample += line
    return sample


def _records(path: Path, encoding: str) -> Iterator[Record]:
    try:
        for cells in delimited_rows(lines_of(path, encoding)):
            if isinstance(cells, Unclosed):
                yield Invalid('A quote is not closed. Inside a quoted cell, write a quote as "".')
            else:
                yield [cell.strip() for cell in cells]
    except csv.Error as error:
        raise Invalid(f"{path.name} can't be read as a table: {error}.") from None
