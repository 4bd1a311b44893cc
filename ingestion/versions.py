"""Replacing and removing the versions of documents."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any
from uuid import UUID

from sluice.ingestion import files, rows
from sluice.ingestion.models import Document, Version
from sluice.ingestion.writing import Write

if TYPE_CHECKING:
    from sluice.ingestion.items import Entry


def drop(ids: Collection[UUID]) -> None:
    """Delete versions with their passages, and each file that no other version shares."""
    for chunk in rows.chunks(list(ids)):
        versions = Version.objects.filter(pk__in=chunk)
        stored = dict(versions.exclude(file="").values_list("file", "document"))
        versions.only("pk").delete()
        shared = Version.objects.filter(document__in=stored.values()).values_list("file", flat=True)
        files.discard(stored.keys() - set(shared))


def withdraw(write: Write, document: Document) -> None:
    """Forget the published version and all that was read from it. The caller saves and drops."""
    write.ledger.passages -= document.passage_count
    write.note([document], passages=True)
    document.metadata = sent_metadata(document)
    document.published = None
    document.passage_count = 0
    document.file_properties, document.front_matter, document.warnings = {}, {}, []


def sent_metadata(document: Document) -> dict[str, object]:
    """The metadata without what came from the file's front matter."""
    found = document.front_matter
    return {key: value for key, value in document.metadata.items() if key not in found}


def beside(sent: dict[str, Any], front_matter: dict[str, Any]) -> dict[str, Any]:
    """The front matter's keys that were not sent, in any letter case."""
    taken = {key.casefold() for key in sent}
    return {key: value for key, value in front_matter.items() if key.casefold() not in taken}


def add_pending(write: Write, document: Document, content: "Entry | Version", file: str) -> None:
    """Give the document this content, with its source's chunking. The caller saves both."""
    document.pending = Version(
        document_id=document.pk,
        file=file,
        file_name=content.file_name,
        text=content.text,
        content_hash=content.content_hash,
        size=content.size,
        stamp=content.stamp,
        chunk_size=document.source.chunk_size,
        chunk_overlap=document.source.chunk_overlap,
        created_at=write.now,
    )


def renew(write: Write, documents: list[Document]) -> None:
    """Give each document a new pending version: its latest content, with today's chunking."""
    latest = Version.objects.in_bulk([each.pending_id or each.published_id for each in documents])
    superseded = [document.pending_id for document in documents if document.pending_id]
    for document in documents:
        old = latest[document.pending_id or document.published_id]
        add_pending(write, document, old, old.file)
    rows.insert([document.latest for document in documents])
    rows.update(documents, ["pending"])
    drop(superseded)
