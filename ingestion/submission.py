"""Submitting texts and files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, overload
from uuid import UUID

from sluice.ingestion import files
from sluice.ingestion.documents import choose, get_document
from sluice.ingestion.errors import QuotaExceeded, SluiceError, TooLarge
from sluice.ingestion.intake import Intake, key_of, known_documents
from sluice.ingestion.items import Entry, Upload, check
from sluice.ingestion.items import Item as Item
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.sources import get_source
from sluice.ingestion.tenants import get_tenant
from sluice.ingestion.writing import Write, writing

MAX_ITEMS = 1000


def submit(
    tenant: Tenant | str,
    source: Source | str,
    *,
    name: str | None = None,
    text: str | None = None,
    file: "Upload | None" = None,
    external_id: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    inline: bool | None = None,
    scope: Scope | None = None,
) -> Document:
    """Queue a text or a file, and return its document with an `outcome`.

    A known `external_id` replaces that document; without one, so do the same name and content.
    With `inline`, it is processed here before this returns.
    """
    item = Item(name=name, text=text, file=file, external_id=external_id, metadata=metadata)
    return _submit(get_tenant(tenant), source, {0: check(item)}, None, inline, scope)[0]


@overload
def submit_many(
    tenant: Tenant | str,
    source: Source | str,
    items: Sequence[Item],
    *,
    partial: Literal[False] = False,
    inline: bool | None = None,
    scope: Scope | None = None,
) -> list[Document]: ...
@overload
def submit_many(
    tenant: Tenant | str,
    source: Source | str,
    items: Sequence[Item],
    *,
    partial: bool,
    inline: bool | None = None,
    scope: Scope | None = None,
) -> list[Document | SluiceError]: ...
def submit_many(
    tenant: Tenant | str,
    source: Source | str,
    items: Sequence[Item],
    *,
    partial: bool = False,
    inline: bool | None = None,
    scope: Scope | None = None,
) -> list[Any]:
    """Submit all or nothing; or with `partial`, give an error in the place of each bad item."""
    check_count(items)
    refusals = _Refusals(partial)
    entries = {}
    for place, item in enumerate(items):
        try:
            entries[place] = check(item)
        except SluiceError as error:
            refusals.add(place, error)
    taken = _submit(get_tenant(tenant), source, entries, refusals, inline, scope)
    return [taken.get(place) or refusals.errors[place] for place in range(len(items))]


def check_count(items: Sequence[object]) -> None:
    if len(items) > MAX_ITEMS:
        raise TooLarge(f"A list can hold {MAX_ITEMS:,} documents at most.")


def replace(
    tenant: Tenant | str,
    document: Document | UUID | str,
    *,
    text: str | None = None,
    file: "Upload | None" = None,
    name: str | None = None,
    inline: bool | None = None,
    scope: Scope | None = None,
) -> Document:
    """Give a document new content. The old stays searchable until the new is published."""
    found = get_document(tenant, document, scope=scope)
    entry = check(Item(name=found.name if name is None else name, text=text, file=file))
    with _storing(found.tenant, [entry]) as used, writing(found.tenant, inline=inline) as write:
        found = get_document(write.tenant, found, scope=scope)
        intake = Intake(write, found.source, scope)
        intake.take(entry, found)
        intake.save()
        used.append(found)
    _refresh(write, [found])
    return found


class _Refusals:
    def __init__(self, partial: bool) -> None:
        self.partial = partial
        self.errors: dict[int, SluiceError] = {}

    def add(self, place: int, error: SluiceError) -> None:
        if self.partial:
            self.errors[place] = error
            return
        error.path = f"[{place}].{error.path}" if error.path else f"[{place}]"
        raise error


def _submit(
    tenant: Tenant,
    source: Source | str,
    entries: dict[int, Entry],
    refusals: _Refusals | None,
    inline: bool | None,
    scope: Scope | None,
) -> dict[int, Document]:
    fresh = [entry for entry in entries.values() if entry.file is not None]
    if fresh:
        known = known_documents(get_source(tenant, source, scope=scope), fresh)
        stored = {(key_of(document), document.content_hash) for document in known}
        fresh = [entry for entry in fresh if (entry.key, entry.content_hash) not in stored]
    taken: dict[int, Document] = {}
    with (
        _storing(tenant, fresh, list(entries.values())) as used,
        writing(tenant, inline=inline) as write,
    ):
        source = get_source(write.tenant, source, scope=scope)
        if (limit := write.plan.max_batch) is not None and len(entries) > limit:
            raise QuotaExceeded(f"The plan allows {limit:,} documents in one submission.")
        for run in _runs(entries):
            intake = Intake(write, source, scope)
            found = intake.find(list(run.values()))
            for place, entry in run.items():
                try:
                    taken[place] = intake.take(entry, found.get(entry.key))
                except SluiceError as error:
                    if refusals is None:
                        raise
                    refusals.add(place, error)
            intake.save()
        used += taken.values()
    _refresh(write, list(taken.values()))
    return taken


def _runs(entries: dict[int, Entry]) -> Iterator[dict[int, Entry]]:
    """The entries in order, cut wherever one document comes up again."""
    run: dict[int, Entry] = {}
    keys: set[object] = set()
    for place, entry in entries.items():
        if entry.key in keys:
            yield run
            run, keys = {}, set()
        run[place] = entry
        keys.add(entry.key)
    yield run


@contextmanager
def _storing(
    tenant: Tenant, fresh: list[Entry], entries: list[Entry] | None = None
) -> Iterator[list[Document]]:
    """Store files ahead of the lock, and afterwards remove those that no document has taken."""
    used: list[Document] = []
    try:
        for entry in fresh:
            if entry.file is not None:
                entry.stored_as = files.store(tenant, entry.file)
        yield used
    finally:
        kept = {each.latest.file for each in used if each.outcome in ("created", "replaced")}
        for name in {entry.stored_as for entry in entries or fresh} - kept - {""}:
            files.storage().delete(name)


def _refresh(write: Write, documents: list[Document]) -> None:
    """Show what processing in this process has done."""
    if not (write.inline and write.queued):
        return
    found = choose(write.tenant, ids=[document.pk for document in documents]).in_bulk()
    for document in documents:
        if fresh := found.get(document.pk):
            vars(document).update(vars(fresh))
