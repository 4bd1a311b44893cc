"""Reads what a metadata index should hold from the database."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.prepared import Among, prepared
from sluice.metadata.loading import load_documents
from sluice.metadata.standing import FIELDS_AS_TEXT, read_fields
from sluice.metadata.values.fields import Fields
from sluice.metadata.values.reading import READ_FROM, Reading, read_document


class Record(NamedTuple):
    document: Document
    source_code: str
    fields: Fields


@prepared
def _sources(ids: set[int]) -> QuerySet[Source, Any]:
    return Source.objects.filter(Among(F("pk"), ids)).values_list("pk", "code", FIELDS_AS_TEXT)


def records(tenant: Tenant, numbers: Sequence[int]) -> list[Record]:
    """Those of the documents that still exist, in order. Give a few thousand numbers at most."""
    documents = load_documents(tenant, numbers, ("number", "source_id", *READ_FROM))
    if not documents:
        return []
    rows = _sources({document.source_id for document in documents})
    sources = {id_: (code, read_fields(fields)) for id_, code, fields in rows}
    return [
        Record(document, *sources[document.source_id])
        for document in sorted(documents, key=attrgetter("number"))
        if document.source_id in sources  # or it has just been deleted, with its documents
    ]


def readings(tenant: Tenant, numbers: Sequence[int]) -> Iterator[tuple[int, Reading]]:
    for record in records(tenant, numbers):
        yield record.document.number, read_document(*record)
