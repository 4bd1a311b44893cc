"""Reads the documents that an index has found, by their numbers."""

from collections.abc import Callable, Sequence
from functools import cache

from django.db.models import F, QuerySet

from sluice.ingestion.models import Document, IndexingStatus, Tenant
from sluice.ingestion.prepared import Among, prepared


def load_documents(
    tenant: Tenant, numbers: Sequence[int], only: tuple[str, ...] = ()
) -> list[Document]:
    """Those that exist, in any order. Fields that `only` leaves out are deferred."""
    return _documents(only)(tenant.pk, numbers) if numbers else []


def with_statuses(tenant: Tenant, documents: Sequence[Document]) -> list[Document]:
    """Loads each one's `status`, and leaves out any that has just been deleted."""
    statuses = _statuses(tenant.pk, [document.number for document in documents])
    by_id = {status.document_id: status for status in statuses}
    found = [document for document in documents if document.id in by_id]
    for document in found:
        status = document._state.fields_cache["status"] = by_id[document.id]
        status._state.fields_cache["document"] = document
    return found


def _numbered(tenant: int, numbers: Sequence[int]) -> QuerySet[Document]:
    return Document.objects.filter(Among(F("number"), numbers), tenant=tenant)


@cache
def _documents(only: tuple[str, ...]) -> Callable[[int, Sequence[int]], list[Document]]:
    return prepared(lambda *which: _numbered(*which).only(*only) if only else _numbered(*which))


_statuses = prepared(lambda *which: IndexingStatus.objects.filter(document__in=_numbered(*which)))
