"""Decides what each submitted entry does to a source, under the tenant's lock."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet, Sum

from sluice.ingestion import files, rows, scopes, versions
from sluice.ingestion.cleaning import same
from sluice.ingestion.errors import BacklogFull, QuotaExceeded
from sluice.ingestion.items import Entry
from sluice.ingestion.models import Document, IndexingStatus, Source, State, Tally, Version
from sluice.ingestion.models.base import ordered_uuid
from sluice.ingestion.plans import check_quota
from sluice.ingestion.prepared import prepared
from sluice.ingestion.queue import states
from sluice.ingestion.rules import rules
from sluice.ingestion.scopes import Scope
from sluice.ingestion.writing import Write

BACKLOG_RETRY_SECONDS = 5
# Failures that don't lie in the content, so that the same content deserves another go
CURABLE = ("file_missing", "over_quota")
CONTENT_FIELDS = (
    *("content_hash", "media_type", "size", "pending", "published"),
    *("passage_count", "file_properties", "warnings"),
)
SENT_FIELDS = ("name", "metadata", "front_matter", "updated_at", "seen_at")


def _known(source: Source | int, **chosen: Any) -> QuerySet[Document]:
    found = Document.objects.select_related("status", "pending", "published")
    return found.defer("pending__text", "published__text").filter(source=source, **chosen)


_with_id = prepared(lambda source, id_: _known(source, external_id=id_))
_with_content = prepared(
    lambda source, name, hash_: _known(source, external_id=None, name=name, content_hash=hash_)
)


def known_documents(source: Source, entries: Sequence[Entry]) -> list[Document]:
    """Those that the entries may be new submissions of."""
    ids = [entry.external_id for entry in entries if entry.external_id]
    names = [entry.name for entry in entries if not entry.external_id]
    hashes = [entry.content_hash for entry in entries if not entry.external_id]
    if len(entries) == 1:
        documents = _with_id(source.pk, *ids) if ids else _with_content(source.pk, *names, *hashes)
    else:  # two queries, since each has an index of its own
        documents = [
            *_known(source, external_id__in=ids),
            *_known(source, external_id=None, name__in=names, content_hash__in=hashes),
        ]
    for document in documents:
        document.source = source
    return documents


def key_of(document: Document) -> str | tuple[str, str]:
    return document.external_id or (document.name, document.content_hash)


class Intake:
    """Call `take` for each entry, no two for one document, and then `save`."""

    def __init__(self, write: Write, source: Source, scope: Scope | None) -> None:
        self.write = write
        self.source = source
        self.rules = rules()
        self.inside = scopes.matcher(write.tenant, scope)
        self.created: list[Document] = []
        self.replaced: list[Document] = []
        self.kept: list[Document] = []
        self.restamped: list[Version] = []
        self.dropped: list[Version] = []
        self.backlog = self.joined = 0
        if write.plan.max_backlog is not None:
            waiting = Tally.objects.filter(tenant=write.tenant, state=State.WAITING)
            self.backlog = waiting.aggregate(all=Sum("documents"))["all"] or 0
            self.backlog += sum(n for key, n in write.tallies.items() if key[1] == State.WAITING)

    def find(self, entries: Sequence[Entry]) -> dict[str | tuple[str, str], Document]:
        # A hidden document with the same content is somebody else's. Only its id can clash.
        return {
            key_of(document): document
            for document in known_documents(self.source, entries)
            if document.external_id or self.inside(document)
        }

    def take(self, entry: Entry, document: Document | None) -> Document:
        """If this raises, the entry has had no effect."""
        return self._create(entry) if document is None else self._resubmit(entry, document)

    def save(self) -> None:
        write, queued = self.write, self.created + self.replaced
        write.note(self.created)
        rows.insert(self.created)
        rows.insert([document.latest for document in queued])
        rows.insert([document.status for document in self.created])
        write.touch(self.replaced, *SENT_FIELDS, *CONTENT_FIELDS)
        states.save([document.status for document in self.replaced])
        write.touch(self.kept, *SENT_FIELDS)
        rows.update(self.restamped, ["stamp"])
        versions.drop([version.pk for version in self.dropped])

    def _create(self, entry: Entry) -> Document:
        write, ledger = self.write, self.write.ledger
        document = Document(
            id=ordered_uuid(),
            tenant=write.tenant,
            source=self.source,
            number=ledger.last_number + 1,
            external_id=entry.external_id,
            name=entry.name,
            metadata=entry.metadata or {},
            content_hash=entry.content_hash,
            media_type=entry.media_type,
            size=entry.size,
            created_at=write.now,
            updated_at=write.now,
            seen_at=write.now,
        )
        self.rules.validate(self.source, document.metadata)
        scopes.require(self.inside, document)
        check_quota(write.plan.max_documents, ledger.documents, 1, "documents")
        self._make_room(entry.size, joins=True)
        ledger.last_number += 1
        ledger.documents += 1
        status = IndexingStatus(
            document_id=document.pk, tenant_id=write.tenant.pk, source_id=self.source.pk
        )
        # One way only: with a cycle, an import's documents would pile up until a collection.
        document._state.fields_cache["status"] = status
        states.count(write, status, 1)
        self._queue(entry, document, "created")
        self.created.append(document)
        return document

    def _resubmit(self, entry: Entry, document: Document) -> Document:
        write, source, status = self.write, self.source, document.status
        scopes.require(self.inside, document)
        old_name, old_metadata, old_size = document.name, document.metadata, document.size
        latest, published = document.latest, document.published
        renewed = self._needs_work(entry, document)

        document.name, document.seen_at = entry.name, write.now
        if entry.metadata is not None:
            document.front_matter = versions.beside(entry.metadata, document.front_matter)
            document.metadata = entry.metadata | document.front_matter
        edited = not same(document.metadata, old_metadata)
        if edited:
            self.rules.validate(source, document.metadata)
        if renewed:
            document.content_hash, document.size = entry.content_hash, entry.size
            document.media_type = entry.media_type
        if changed := renewed or edited or document.name != old_name:
            document.updated_at = write.now
        scopes.require(self.inside, document)
        if renewed:
            self._make_room(entry.size - old_size, joins=not states.is_queued(status))

        write.note([document], passages=published is not None and document.name != old_name)
        withdrawn = (
            edited
            and published is not None
            and published.content_hash != entry.content_hash
            and self.rules.keywords(source, old_metadata)
            != self.rules.keywords(source, document.metadata)
        )
        if published and withdrawn:  # old text never shows under new permissions
            self.dropped.append(published)
            versions.withdraw(write, document)
            write.touch([document], *CONTENT_FIELDS)
        if renewed:
            self.dropped += [document.pending] if document.pending else []
            self._queue(entry, document, "replaced")
            self.replaced.append(document)
        else:
            if entry.stamp and entry.stamp != latest.stamp:
                latest.stamp = entry.stamp
                self.restamped.append(latest)
            document.outcome = "metadata_updated" if changed else "unchanged"
            self.kept.append(document)
        return document

    def _needs_work(self, entry: Entry, document: Document) -> bool:
        source, status, latest = self.source, document.status, document.latest
        return (
            (latest.content_hash, latest.chunk_size, latest.chunk_overlap)
            != (entry.content_hash, source.chunk_size, source.chunk_overlap)
            or status.state == State.CANCELLED
            or (status.state == State.FAILED and (status.tries > 0 or status.error_code in CURABLE))
        )

    def _make_room(self, size: int, *, joins: bool) -> None:
        plan, ledger = self.write.plan, self.write.ledger
        check_quota(plan.max_bytes, ledger.stored_bytes, size, "stored bytes")
        limit = plan.max_backlog
        if joins and limit is not None and self.backlog + self.joined >= limit:
            allowed = f"The plan allows {limit:,} documents to wait at once."
            if self.backlog == 0:  # waiting would not help
                raise QuotaExceeded(f"{allowed} Send fewer at a time.")
            raise BacklogFull(f"{allowed} Try again shortly.", retry_after=BACKLOG_RETRY_SECONDS)
        self.joined += joins
        ledger.stored_bytes += size

    def _queue(self, entry: Entry, document: Document, outcome: str) -> None:
        if entry.file is not None and not entry.stored_as:
            entry.stored_as = files.store(self.write.tenant, entry.file)
        document.outcome = outcome
        versions.add_pending(self.write, document, entry, entry.stored_as)
        states.enqueue(self.write, document.status)
