"""Decides what a path holds, and imports it."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from sluice.ingestion.errors import Conflict, Invalid, NotFound
from sluice.ingestion.importing.batches import Placed, submit_all
from sluice.ingestion.importing.catalogues import (
    SUFFIXES,
    Entries,
    document_roles,
    is_catalogue,
    open_catalogue,
)
from sluice.ingestion.importing.folders import shown, walk
from sluice.ingestion.importing.items import described_items, file_items, file_roles, row_items
from sluice.ingestion.importing.layouts import Layout
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.scratch import Scratch
from sluice.ingestion.importing.sheets import has_tabbed_rows
from sluice.ingestion.models import Source, Tenant
from sluice.ingestion.sources import create_source, get_source
from sluice.ingestion.tenants import get_tenant


def import_path(
    tenant: Tenant | str,
    source: Source | str,
    path: Path | str,
    *,
    catalogue: Path | str | None = None,
    as_file: bool = False,
    layout: Layout | None = None,
    report: Report | None = None,
) -> Report:
    """Imports a folder, a table's rows, or one file, and makes the source if needed.

    A bad row or file is reported and costs only itself. A doubt about the whole input raises
    `Invalid` before anything is written.
    """
    tenant, path = get_tenant(tenant), Path(path)
    layout, report = layout or Layout(), report or Report()
    table = Path(catalogue) if catalogue else None
    for given in filter(None, [path, table]):
        if not os.access(given, os.R_OK) or not (given.is_file() or given.is_dir()):
            raise Invalid(f"{given} is not a file or folder that can be read.")
    try:
        report.source = get_source(tenant, source)
    except NotFound:
        if isinstance(source, Source):
            raise

    with closing(Scratch()) as scratch:
        if not as_file and (table.samefile(path) if table else _is_table(path, layout, report)):
            items = _rows(path, layout, scratch, report)
        else:
            items = _files(path, table or _catalogue_in(path, report), layout, scratch, report)
        report.source = report.source or source_for(tenant, str(source))
        submit_all(report.source, items, report)
    return report


def source_for(tenant: Tenant, code: str) -> Source:
    """The source, made if needed."""
    with suppress(NotFound):
        return get_source(tenant, code)
    with suppress(Conflict):  # another process has just made it
        return create_source(tenant, code)
    return get_source(tenant, code)


def _is_table(path: Path, layout: Layout, report: Report) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() != ".txt":
        return is_catalogue(path)
    if layout != Layout():
        return True
    if tabbed := has_tabbed_rows(path):
        report.note(f"{path.name} is read as rows. To make it one document, use --as-file.")
    return tabbed


def _rows(path: Path, layout: Layout, scratch: Scratch, report: Report) -> Iterator[Placed]:
    catalogue = open_catalogue(path, layout, report)
    entries = Entries(catalogue, document_roles(catalogue, layout, report), layout, report)
    report.begin(entries.total)
    return row_items(entries, scratch, report)


def _catalogue_in(path: Path, report: Report) -> Path | None:
    found = [
        file
        for file in sorted(path.iterdir() if path.is_dir() else [])
        if file.name.lower().startswith("catalogue.") and is_catalogue(file)
    ]
    if len(found) > 1:
        raise Invalid(f"Choose between {found[0].name} and {found[1].name} with --catalogue.")
    if found:
        report.note(f"{found[0].name} gives the files' metadata.")
    return found[0] if found else None


def _files(
    path: Path, table: Path | None, layout: Layout, scratch: Scratch, report: Report
) -> Iterator[Placed]:
    if not table and layout != Layout():
        if path.is_dir():
            raise Invalid("The options that describe a catalogue need one: add --catalogue.")
        raise Invalid(
            f"{path.name} goes in as one document, so the options for a table's rows don't apply. "
            f"Rows are read from {', '.join(SUFFIXES)} and .txt files, without --as-file."
        )
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    total = scratch.add_files(_listing(path, table, report) if path.is_dir() else [path.name])
    if not table:
        report.begin(total)
        return file_items(folder, scratch.unlisted_files(), report)
    catalogue = open_catalogue(table, layout, report)
    entries = Entries(catalogue, file_roles(catalogue, layout, folder, scratch), layout, report)
    report.begin(total)
    return described_items(folder, entries, scratch, report, whole=path.is_dir())


def _listing(folder: Path, table: Path | None, report: Report) -> Iterator[str]:
    table = table and table.resolve()
    for found in walk(folder):
        if found.fault:
            report.refuse(shown(found.path), found.fault)
        elif folder / found.path != table:
            yield found.path
