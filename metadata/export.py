"""Writes all that a filter matches as JSON Lines or CSV, a page at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import StringIO
from tempfile import TemporaryFile
from typing import Any

from sluice.ingestion.api.documents import describe_many, instant
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.filtering import MAX_LIMIT, Filtered, filter_documents
from sluice.metadata.loading import with_statuses

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}
# No metadata key starts with `$`.
COLUMNS: dict[str, Callable[[Document], Any]] = {
    "$id": lambda document: str(document.id),
    "$source": lambda document: document.source.code,
    "$external_id": lambda document: document.external_id,
    "$name": lambda document: document.name,
    "$status": lambda document: document.status.state,
    "$enabled": lambda document: document.enabled,
    "$created_at": lambda document: instant(document.created_at),
    "$updated_at": lambda document: instant(document.updated_at),
}
MAX_KEY_COLUMNS = 1000
OTHER_KEYS = "$metadata"
# Where commas are decimal marks, a spreadsheet also starts a cell after `;` or a line break.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "\xa0\ufeff]{0,100}[-=+@＝＋－＠])|^(?=\s)')

_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, kw_only=True)
class Export:
    """Iterate over it once, for pieces of text."""

    count: int  # when it began
    warnings: list[str]
    pieces: Iterator[str]

    def __iter__(self) -> Iterator[str]:
        return self.pieces


def export_documents(
    tenant: Tenant | str,
    filter: Mapping[str, Any] | None = None,
    *,
    format: str = "jsonl",
    sources: Sequence[Source | str] | None = None,
    order_by: str | None = None,
    scope: Scope | None = None,
) -> Export:
    """A faulty filter raises here, before any text is written."""
    if format not in MEDIA_TYPES:
        raise Invalid(f"format: Expected {' or '.join(MEDIA_TYPES)}.", path="format")
    tenant = get_tenant(tenant)
    page = partial(
        filter_documents,
        tenant,
        filter,
        sources=sources,
        order_by=order_by,
        limit=MAX_LIMIT,
        scope=scope,
    )
    first = page()
    write = _csv if format == "csv" else _json_lines
    return Export(
        count=first.count, warnings=first.warnings, pieces=write(_pages(tenant, first, page))
    )


def _pages(
    tenant: Tenant, found: Filtered, page: Callable[..., Filtered]
) -> Iterator[list[Document]]:
    yield with_statuses(tenant, found.results)
    while found.next:
        found = page(cursor=found.next)
        yield with_statuses(tenant, found.results)


def _json_lines(pages: Iterable[list[Document]]) -> Iterator[str]:
    # In ASCII, since some readers take U+2028 and its kin for the end of a line
    for documents in pages:
        yield "".join(json.dumps(document) + "\n" for document in describe_many(documents))


def _csv(pages: Iterable[list[Document]]) -> Iterator[str]:
    """The header needs every key, so the rows wait on disk until all have been read."""
    yield "\ufeff"  # tells Excel that it is UTF-8
    keys: dict[str, None] = {}
    overflows = False
    with TemporaryFile("w+", encoding="ascii") as spool:
        for documents in pages:
            rows = [_row(document, keys) for document in documents]
            overflows = overflows or any(others for _, others in rows)
            print(json.dumps(rows), file=spool)
        header = [*COLUMNS, *map(_cell, keys)]
        yield _lines([header + [OTHER_KEYS] * overflows])
        spool.seek(0)
        for line in spool:
            yield _lines(
                cells + [""] * (len(header) - len(cells)) + [others] * overflows
                for cells, others in json.loads(line)
            )


def _row(document: Document, keys: dict[str, None]) -> tuple[list[str], str]:
    """Its cells, and the keys that have no column. New keys get one while there is room."""
    metadata, others = document.metadata, {}
    for key in metadata:
        if key in keys or len(keys) < MAX_KEY_COLUMNS:
            keys[key] = None
        else:
            others[key] = metadata[key]
    values = [*(read(document) for read in COLUMNS.values()), *map(metadata.get, keys)]
    return list(map(_cell, values)), _cell(others or None)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if type(value) in (int, float):
        return repr(value)
    return FORMULA.sub("'", value if isinstance(value, str) else _as_json(value))


def _lines(rows: Iterable[Sequence[str]]) -> str:
    csv.writer(text := StringIO()).writerows(rows)
    return text.getvalue()
