"""Opens a catalogue, and turns each of its rows into the parts of a document."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.cells import as_text
from sluice.ingestion.importing.columns import Converter, Survey
from sluice.ingestion.importing.identities import key_column
from sluice.ingestion.importing.json_lines import JsonLines, json_object
from sluice.ingestion.importing.layouts import Layout, fold
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.rows import Catalogue, Row
from sluice.ingestion.importing.sheets import delimited_sheet
from sluice.ingestion.importing.streams import unpacked
from sluice.ingestion.models import Source

SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods", ".jsonl", ".ndjson")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# The folded headers that have a meaning, in order of preference
IDS = ("externalid", "_id", "id")
NAMES = ("name", "title")
TEXTS = ("text", "content", "body")
FILES = ("file", "filename", "filepath", "path")
# These say nothing beyond their role. A `title` or an `id` is also worth filtering on.
ROLE_ONLY = ("externalid", "_id", "name", "metadata")

SAMPLE = 1000


def is_catalogue(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def open_catalogue(path: Path, layout: Layout, report: Report) -> Catalogue:
    with unpacked(path) as file:
        head = file.read(1000)
    catalogue: Catalogue
    if head.startswith(WORKBOOKS):
        from sluice.ingestion.importing.workbooks import workbook_sheet

        catalogue = workbook_sheet(path, layout, report)
    elif re.search(r"\.(nd)?jsonl?(\.gz)?$", path.name.lower()) or head.startswith(b'{"'):
        catalogue = JsonLines(path, layout)
    else:
        catalogue = delimited_sheet(path, layout, report)
    if catalogue.typed and layout.header_row:
        raise Invalid("JSON Lines has no header row.")
    known = {fold(name) for name in catalogue.names}
    for column in layout.columns:
        if fold(column) not in known:
            raise Invalid(f"{path.name} has no column {column!r}. It has {catalogue.names}.")
    conversions = [layout.types, layout.decimal, layout.date_order, layout.latest_year]
    if catalogue.typed and any(conversions):
        raise Invalid("JSON Lines values are stored as sent. Declare the source's fields instead.")
    return catalogue


def sample_of(catalogue: Catalogue) -> list[Row]:
    """The first rows, with only the start of their cells."""
    return [
        Row(row.number, {name: as_text(cell)[:1000] for name, cell in row.cells.items()})
        for row in islice(catalogue.rows(), SAMPLE)
    ]


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The folded headers that give each part. Of several, the first with a value counts."""

    ids: Sequence[str]
    names: Sequence[str]
    texts: Sequence[str] = ()
    files: Sequence[str] = ()
    join_texts: bool = False


def chosen(given: str | None, usual: Sequence[str]) -> Sequence[str]:
    if given is None:
        return usual
    return [fold(given)] if given else []


def document_roles(catalogue: Catalogue, layout: Layout, report: Report) -> Roles:
    """For a catalogue whose rows are the documents."""
    headers = {fold(name) for name in catalogue.names}
    ids = chosen(layout.id_column, IDS)
    if layout.id_column is None and headers.isdisjoint(IDS) and catalogue.names:
        if key := key_column(catalogue.names, sample_of(catalogue), report.source):
            ids = [fold(key)]
            report.note(f"Column {key!r} identifies the rows. To change that, use --id-column.")
        else:
            report.note(
                "No column identifies the rows, so a row that you edit and import again becomes "
                "a new document. To replace it instead, name a column with --id-column."
            )
    texts = [fold(name) for name in layout.text_columns] or [t for t in TEXTS if t in headers]
    if not texts and catalogue.names:
        report.note("Each document's text is its whole row. To change that, use --text-column.")
    return Roles(
        ids=ids,
        names=chosen(layout.name_column, NAMES),
        texts=texts,
        join_texts=bool(layout.text_columns),
    )


@dataclass(kw_only=True)
class Entry:
    number: int
    fault: str = ""
    external_id: str = ""
    name: str = ""
    text: str = ""
    file: str = ""
    metadata: dict[str, Any] | None = None
    cells: dict[str, Any] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return f"Row {self.number}"


class Entries:
    """Reads the whole catalogue once when it is made, so that a doubt comes before any write."""

    def __init__(self, catalogue: Catalogue, roles: Roles, layout: Layout, report: Report) -> None:
        self.catalogue, self.roles = catalogue, roles
        consumed = {*ROLE_ONLY, *roles.texts, *roles.files}
        names = [] if catalogue.typed else [n for n in catalogue.names if fold(n) not in consumed]
        survey = Survey(names, layout, _declared_types(report.source), catalogue.delimiter)
        self.total = 0
        for row in catalogue.rows():
            self.total += 1
            if names and not row.fault:
                survey.see(row)
        self.converters: dict[str, Converter] = survey.converters(report)

    def __iter__(self) -> Iterator[Entry]:
        for row in self.catalogue.rows():
            entry = Entry(number=row.number, fault=row.fault, cells=row.cells)
            try:
                self._fill(entry, dict(row.cells))
            except Invalid as error:
                entry.fault = entry.fault or error.message
            yield entry

    def _fill(self, entry: Entry, cells: dict[str, Any]) -> None:
        roles = self.roles
        columns = {fold(name): name for name in reversed(cells)}

        def take(headers: Sequence[str], *, keep: bool = False) -> str:
            for header in headers:
                name = columns.get(header, "")
                cell = entry.cells.get(name)
                if isinstance(cell, dict | list | bool) and self.catalogue.typed:
                    raise Invalid(f"Its {name!r} must be text.")
                if header in ROLE_ONLY or not keep:
                    cells.pop(name, None)
                if cell is not None and (text := as_text(cell)).strip():
                    return text
            return ""

        entry.file = take(roles.files)
        entry.external_id = take(roles.ids, keep=True)
        if re.fullmatch(r"\d+\.0", entry.external_id):
            # pandas writes 1 as 1.0 once the column has a blank.
            name = next(columns[header] for header in roles.ids if header in columns)
            entry.external_id = as_text(self.converters.get(name, as_text)(entry.external_id))
        entry.name = take(roles.names, keep=True)
        if roles.join_texts:
            texts = [take([header], keep=header in roles.names) for header in roles.texts]
            entry.text = "\n\n".join(filter(None, texts))
        else:
            entry.text = take(roles.texts)
        if roles.texts and not entry.text:
            raise Invalid(f"It has no text in {' or '.join(map(repr, roles.texts))}.")

        nested = cells.pop(columns.get("metadata", ""), None)
        if not self.catalogue.typed:
            values = ((n, self.converters.get(n, as_text)(cell)) for n, cell in cells.items())
            cells = {name: value for name, value in values if value is not None}
            if nested is not None and not as_text(nested).startswith("{"):
                nested = {columns["metadata"]: as_text(nested)}
        if isinstance(nested, str):
            nested = json_object(nested) if nested.strip() else None
        if not isinstance(nested, dict | None):
            raise Invalid("Its 'metadata' must be a JSON object.")
        # As in the API, JSON that says nothing of metadata leaves a known document's alone.
        if cells or nested is not None or not self.catalogue.typed:
            entry.metadata = cells | (nested or {})


def _declared_types(source: Source | None) -> dict[str, str]:
    """A source's declared fields settle the types of the columns that have their names."""
    types = {}
    for declared in source.fields if source else []:
        kind = declared["type"]
        order = declared.get("date_order")
        if kind == "date" and order in ("dmy", "mdy"):
            kind = order
        elif kind not in ("number", "date", "boolean"):
            kind = "text"
        types[fold(declared["key"])] = kind
    return types
