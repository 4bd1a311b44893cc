"""Deletes documents with all that belongs to them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from sluice.ingestion import files, rows
from sluice.ingestion.models import Document, Version
from sluice.ingestion.protection import refusing
from sluice.ingestion.queue import states
from sluice.ingestion.writing import Write


def remove(write: Write, documents: Sequence[Document]) -> None:
    """They must have been read under the lock, with their `status`."""
    ledger = write.ledger
    for document in documents:
        write.note([document], passages=document.published_id is not None)
        states.count(write, document.status, -1)
        ledger.documents -= 1
        ledger.stored_bytes -= document.size
        ledger.passages -= document.passage_count
    ids = [document.pk for document in documents]
    stored = Version.objects.filter(document__in=ids).exclude(file="")
    files.discard(set(stored.values_list("file", flat=True)))
    erase(Document.objects.filter(pk__in=ids).only("pk"))


def erase(chosen: QuerySet[Any]) -> None:
    """Django's own deletion, which knows of no feed, totals or files."""
    with refusing():
        QuerySet.delete(chosen)


def remove_some(write: Write, **chosen: Any) -> bool:
    """Remove one transaction's worth of the chosen documents. False if there were none."""
    found = Document.objects.filter(**chosen or {"tenant": write.tenant}).select_related("status")
    documents = list(found.order_by("number")[: rows.CHUNK])
    remove(write, documents)
    return bool(documents)
