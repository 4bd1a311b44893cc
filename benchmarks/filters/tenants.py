"""A tenant with the generated documents, written straight to the tables as completed."""

from contextlib import suppress

import sluice
from benchmarks.filters.data import metadata
from sluice.ingestion import rows
from sluice.ingestion.models import Document, IndexingStatus, Source, State, Tenant
from sluice.ingestion.writing import writing
from sluice.metadata.feed import Behind


def filled(slug: str, size: int) -> Tenant:
    """Its index is left as catching up leaves it, not merged as `sluice_reindex` would."""
    if not (tenant := Tenant.objects.filter(slug=slug).first()):
        with rows.atomic():
            tenant = sluice.create_tenant(slug)
            source = sluice.create_source(tenant, "docs")
            for batch in metadata(size):
                _insert(source, batch)
            with rows.connection().cursor() as cursor:
                cursor.execute("ANALYZE")
    while True:
        with suppress(Behind):
            sluice.filter_documents(tenant)
            return tenant


def _insert(source: Source, batch: list[dict[str, object]]) -> None:
    with writing(source.tenant) as write:
        owner = {"tenant_id": source.tenant_id, "source_id": source.pk}
        now, ledger = write.now, write.ledger
        documents = [
            Document(
                **owner,
                number=number,
                external_id=f"record-{number}",
                name=f"Document {number}",
                metadata=each,
                content_hash=f"{number:064x}",
                media_type="text/plain",
                size=number * 7919 % 50_000,
                created_at=now,
                updated_at=now,
                seen_at=now,
            )
            for number, each in enumerate(batch, ledger.last_number + 1)
        ]
        times = dict.fromkeys(("queued_at", "started_at", "finished_at", "updated_at"), now)
        done = {"state": State.COMPLETED, "progress": 1, **owner, **times}
        write.note(documents)
        rows.insert(documents)
        rows.insert(
            [IndexingStatus(document_id=d.id, position=d.number, **done) for d in documents]
        )
        write.tallies[source.pk, State.COMPLETED, ""] += len(batch)
        ledger.last_number += len(batch)
        ledger.documents += len(batch)
