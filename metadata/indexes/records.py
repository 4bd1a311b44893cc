"""Reads what a metadata index should hold from the database."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from sluice.ingestion.models import Document, Source, Tenant
from sluice.metadata.loading import load_documents, select, table
from sluice.metadata.standing import read_fields
from sluice.metadata.values.fields import Fields
from sluice.metadata.values.reading import READ_FROM, Reading, read_document


class Record(NamedTuple):
    document: Document
    source_code: str
    fields: Fields


def records(tenant: Tenant, numbers: Sequence[int]) -> list[Record]:
    """Those of the documents that still exist, in order. Give a few thousand numbers at most."""
    documents = load_documents(tenant, numbers, ("number", "source_id", *READ_FROM))
    if not documents:
        return []
    ids = ", ".join({str(document.source_id) for document in documents})
    rows = select(f"SELECT id, code, fields FROM {table(Source)} WHERE id IN ({ids})")
    sources = {id_: (code, read_fields(fields)) for id_, code, fields in rows}
    return [
        Record(document, *sources[document.source_id])
        for document in sorted(documents, key=attrgetter("number"))
        if document.source_id in sources  # or it has just been deleted, with its documents
    ]


def readings(tenant: Tenant, numbers: Sequence[int]) -> Iterator[tuple[int, Reading]]:
    for record in records(tenant, numbers):
        yield record.document.number, read_document(*record)
