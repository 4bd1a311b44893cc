"""Saves what a slice has done, in one transaction: publishes, stages, fails or lets go."""

from contextlib import suppress
from time import monotonic
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from sluice.ingestion import rows, versions
from sluice.ingestion.cleaning import clean_metadata
from sluice.ingestion.errors import QuotaExceeded, SluiceError
from sluice.ingestion.models import RUNNING, Document, IndexingStatus, Passage, State, Version
from sluice.ingestion.plans import check_quota
from sluice.ingestion.prepared import prepared
from sluice.ingestion.queue import states
from sluice.ingestion.queue.batches import OVERHEAD_BYTES, Batch, leased
from sluice.ingestion.queue.outcomes import Outcomes
from sluice.ingestion.queue.pipeline import Work
from sluice.ingestion.rules import rules
from sluice.ingestion.writing import Write

PUBLISHED_FIELDS = (
    *("published", "pending", "passage_count", "media_type", "file_properties", "warnings"),
)
MAX_FRONT_MATTER_KEYS = 200


@prepared
def _under(token: str) -> QuerySet[IndexingStatus, tuple[UUID, str, int]]:
    statuses = leased(IndexingStatus).filter(token=token)
    return statuses.values_list("pk", "state", "document__passage_count")


def settle(write: Write, batch: Batch, done: list[Work], outcomes: Outcomes) -> None:
    """Only documents that the batch's token still holds are touched."""
    found = _under(batch.token)
    held = {id_: passages for id_, state, passages in found if state in RUNNING}
    if revoked := [id_ for id_, _, _ in found if id_ not in held]:
        IndexingStatus.objects.filter(pk__in=revoked).update(token="", lease_until=None)
    documents = [document for document in batch.documents if document.pk in held]
    for document in documents:
        document.passage_count = held[document.pk]  # the old version may have been withdrawn
        document.status.state = State.WAITING.value

    began, kept = monotonic(), [work for work in done if work.document.pk in held]
    _stage(kept)
    share = (monotonic() - began) / max(1, len(kept))
    ready = []
    for work in kept:
        status, version = work.document.status, work.document.latest
        if version.passage_count and not isinstance(work.error, QuotaExceeded):
            work.seconds["indexing"] += share
        outcomes.spend(status, work.seconds)
        status.alone |= work.suspect
        if (missing := work.first_missing()) is not None and version.passage_count:
            status.progress = missing / version.passage_count
        elif work.error is None and _admit(write, work):
            ready.append(work.document)
            outcomes.complete(status)
        if work.error is not None:
            outcomes.fail(status, work.error)
    _publish(write, ready)
    states.save_released([document.status for document in documents])
    _learn_pace(write, batch, done)


def _stage(done: list[Work]) -> None:
    parsed = [each for each in done if each.parsed and not isinstance(each.error, QuotaExceeded)]
    fresh = [work.document.latest for work in parsed]
    if stale := [work.document.latest for work in parsed if work.restaged]:
        Passage.objects.filter(version__in=stale).delete()
    rows.insert([passage for work in parsed for passage in work.passages])
    rows.update(fresh, ["embedder", "passage_count", "findings"])
    resumed = [passage for work in done if not work.parsed for passage in work.passages]
    rows.update([passage for passage in resumed if passage.vector is not None], ["vector"])


def _admit(write: Write, work: Work) -> bool:
    """Count the passages in, unless another worker has used up the quota meanwhile."""
    ledger, version = write.ledger, work.document.latest
    more = (version.passage_count or 0) - work.document.passage_count
    try:
        check_quota(write.plan.max_passages, ledger.passages, more, "passages")
    except QuotaExceeded as error:
        work.error = error
        return False
    if ledger.embedder != version.embedder:
        ledger.embedder = "" if ledger.passages else version.embedder
    ledger.passages += more
    return True


def _publish(write: Write, documents: list[Document]) -> None:
    superseded: list[UUID] = [each.published_id for each in documents if each.published_id]
    with_front_matter = _new_front_matter(documents)
    for document in documents:
        version = document.latest
        document.published, document.pending = version, None
        document.passage_count = version.passage_count or 0
        document.media_type = version.findings["media_type"][:100]
        document.file_properties = version.findings["properties"]
        document.warnings = version.findings["warnings"]
    write.note(documents, passages=True)
    write.touch(documents, *PUBLISHED_FIELDS)
    versions.drop(superseded)
    if not with_front_matter:
        return
    # Read again, since users change metadata while a document is running
    merged = list(Document.objects.select_related("source").filter(pk__in=with_front_matter))
    for document in merged:
        _merge_front_matter(document, with_front_matter[document.pk])
    write.touch(merged, "metadata", "front_matter")


def _new_front_matter(documents: list[Document]) -> dict[UUID, dict[str, Any]]:
    """Content that is read again has none, or keys that users removed would come back."""
    having = [d for d in documents if d.front_matter or d.latest.findings["front_matter"]]
    if not having:
        return {}
    published = Version.objects.filter(pk__in=[d.published_id for d in having if d.published_id])
    known = set(published.values_list("document", "content_hash"))
    return {
        each.pk: each.latest.findings["front_matter"]
        for each in having
        if (each.pk, each.latest.content_hash) not in known
    }


def _merge_front_matter(document: Document, found: dict[str, Any]) -> None:
    """What was sent wins. A file can't grant itself permissions, or break a declaration."""
    source, checks = document.source, rules()
    permissions = checks.keywords(source, document.metadata)
    sent = versions.sent_metadata(document)
    if checks.keywords(source, sent) != permissions:  # declared since the file was first read
        sent = document.metadata

    def fits(more: dict[str, Any]) -> bool:
        with suppress(SluiceError):
            checks.validate(source, merged := clean_metadata(sent | more))
            return checks.keywords(source, merged) == permissions
        return False

    offered = versions.beside(sent, found)
    if not fits(offered):
        # A value that an earlier version gave stays, as stored values do when a schema changes.
        kept = {key: value for key, value in document.front_matter.items() if key in offered}
        for key in list(offered)[:MAX_FRONT_MATTER_KEYS]:
            if fits(more := kept | {key: offered[key]}):
                kept = more
        offered = kept
    document.metadata, document.front_matter = sent | offered, offered


def _learn_pace(write: Write, batch: Batch, done: list[Work]) -> None:
    whole = [work for work in done if work.parsed and work.first_missing() is None]
    if size := sum(work.document.size + OVERHEAD_BYTES for work in whole):
        write.ledger.pace = (monotonic() - batch.began) / size
