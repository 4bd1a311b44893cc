"""Reads what a metadata index should hold from the database."""

from collections.abc import Iterator, Sequence

from sluice.ingestion.models import Document, Tenant
from sluice.metadata.values.fields import fields_of
from sluice.metadata.values.reading import Reading, read_document


def readings(tenant: Tenant, numbers: Sequence[int]) -> Iterator[tuple[int, Reading]]:
    """Those of the documents that still exist, in order. Give a few thousand numbers at most."""
    rows = Document.objects.filter(tenant=tenant, number__in=numbers).select_related("source")
    for document in rows.order_by("number"):
        source = document.source
        yield document.number, read_document(document, source.code, fields_of(source.fields))
