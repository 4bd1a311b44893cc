"""Turns a catalogue's rows, or a folder's files, into items to submit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from sluice.ingestion.errors import Invalid, SluiceError
from sluice.ingestion.importing.batches import Placed, content_of
from sluice.ingestion.importing.catalogues import FILES, Entry, Roles, chosen, sample_of
from sluice.ingestion.importing.cells import as_prose
from sluice.ingestion.importing.folders import open_inside, shown, unreadable
from sluice.ingestion.importing.identities import fingerprints
from sluice.ingestion.importing.layouts import Layout, fold
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.importing.rows import Catalogue
from sluice.ingestion.importing.scratch import Scratch
from sluice.ingestion.submission import Item

NAME_FROM_TEXT = 80


def row_items(entries: Iterable[Entry], scratch: Scratch, report: Report) -> Iterator[Placed]:
    for entry in entries:
        text = entry.text or _whole_row(entry)
        if entry.fault or not text:
            report.refuse(entry.place, entry.fault or "It has no text.")
            continue
        external_id = entry.external_id or _made_up_id(entry, scratch)
        if not external_id:
            report.accept("repeated")
        elif entry.external_id and (earlier := scratch.claim(external_id, entry.number)):
            report.refuse(entry.place, f"Its id {external_id!r} is that of row {earlier}.")
        else:
            name = entry.name or entry.external_id or text.strip().split("\n")[0][:NAME_FROM_TEXT]
            item = Item(name=name, text=text, external_id=external_id, metadata=entry.metadata)
            yield Placed(entry.place, item)


def _made_up_id(entry: Entry, scratch: Scratch) -> str | None:
    """None if an earlier row is the same."""
    meant, stored = fingerprints(entry.name, entry.text, entry.metadata or {})
    if scratch.claim(stored, entry.number):
        return None
    return stored if scratch.claim(meant, entry.number) else meant


def _whole_row(entry: Entry) -> str:
    others = {key: value for key, value in (entry.metadata or {}).items() if value != entry.name}
    return f"{entry.name}\n{as_prose(others)}".strip()


def file_items(folder: Path, paths: Iterable[str], report: Report) -> Iterator[Placed]:
    for path in paths:
        yield from _file_item(folder, path, Entry(number=0), shown(path), report)


def _file_item(
    folder: Path, path: str, entry: Entry, place: str, report: Report
) -> Iterator[Placed]:
    try:
        file = content_of(open_inside(folder, path), shown(path))
    except OSError as error:
        report.refuse(place, unreadable(error))
    except SluiceError as error:
        report.refuse(place, error.message)
    else:
        item = Item(
            name=entry.name or str(file.name),
            file=file,
            external_id=entry.external_id or shown(path),
            metadata=entry.metadata,
        )
        yield Placed(place, item)


def file_roles(catalogue: Catalogue, layout: Layout, folder: Path, scratch: Scratch) -> Roles:
    """For a catalogue that describes the files in `scratch`."""
    return Roles(
        ids=chosen(layout.id_column, ["externalid"]),
        names=chosen(layout.name_column, ["name"]),
        files=chosen(layout.file_column, ()) or _file_column(catalogue, folder, scratch),
    )


def _file_column(catalogue: Catalogue, folder: Path, scratch: Scratch) -> Sequence[str]:
    hits = Counter(
        fold(name)
        for row in sample_of(catalogue)
        for name, cell in row.cells.items()
        if _named_files(cell, folder, scratch)
    )
    if usual := [name for name in FILES if name in hits]:
        return [max(usual, key=hits.__getitem__)]
    if usual := [name for name in map(fold, catalogue.names) if name in FILES]:
        return usual[:1]
    if hits:
        return [hits.most_common(1)[0][0]]
    raise Invalid(
        f"None of the catalogue's columns {catalogue.names} names the files. Use --file-column."
    )


def _named_files(cell: str, folder: Path, scratch: Scratch) -> list[str]:
    """A path may be written as on Windows, and may begin with the folder's own."""
    parts = PurePosixPath(cell.strip().replace("\\", "/")).parts
    starts = [0, *(at + 1 for at, part in enumerate(parts) if part == folder.name)]
    return next(filter(None, (scratch.find_files("/".join(parts[at:])) for at in starts)), [])


def described_items(
    folder: Path, entries: Iterable[Entry], scratch: Scratch, report: Report, *, whole: bool
) -> Iterator[Placed]:
    """`whole` is false where only one of the files that the catalogue describes is wanted."""
    unread_row = 0
    for entry in entries:
        paths = _named_files(entry.file, folder, scratch)
        # A file never goes in without the metadata meant for it, which may be its permissions.
        for path in paths:
            scratch.mark_listed(path)
        if entry.fault and not paths:
            unread_row = unread_row or entry.number
        if not (paths or whole or entry.fault):
            continue
        if fault := entry.fault or _fault(entry, paths, scratch):
            report.refuse(entry.place, fault)
        else:
            place = f"{entry.place} ({shown(paths[0])})"
            yield from _file_item(folder, paths[0], entry, place, report)

    for count, path in enumerate(scratch.unlisted_files()):
        if unread_row:
            report.refuse(shown(path), f"No row names it, unless row {unread_row} does.")
        elif earlier := scratch.claim(f"id:{shown(path)}", 0):
            report.refuse(shown(path), f"Its path is the id of row {earlier}.")
        else:
            if not count:
                report.note(
                    f"Files that no row names, such as {shown(path)}, go in without metadata."
                )
            yield from file_items(folder, [path], report)


def _fault(entry: Entry, paths: list[str], scratch: Scratch) -> str:
    if not paths:
        return f"There is no file {entry.file!r}." if entry.file else "It names no file."
    if len(paths) > 1:
        return f"{entry.file!r} could be {shown(paths[0])} or {shown(paths[1])}. Give its path."
    if earlier := scratch.claim(f"file:{paths[0]}", entry.number):
        return f"{shown(paths[0])} is described in row {earlier} already."
    external_id = entry.external_id or shown(paths[0])
    if earlier := scratch.claim(f"id:{external_id}", entry.number):
        return f"Its id {external_id!r} is that of row {earlier}."
    return ""
