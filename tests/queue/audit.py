"""What must hold of the database at any moment."""

from collections import Counter
from pathlib import Path

from django.conf import settings
from django.db.models import Count

from sluice.ingestion.files import folder_of
from sluice.ingestion.models import RUNNING, Document, Ledger, State, Tally, Version


def stored_files(tenant):
    root = Path(settings.MEDIA_ROOT)
    found = (root / folder_of(tenant)).rglob("*")
    return {str(path.relative_to(root)) for path in found if path.is_file()}


def audit(tenant):
    documents = list(Document.objects.filter(tenant=tenant).select_related("status"))
    versions = Version.objects.filter(document__tenant=tenant).annotate(rows=Count("passages"))
    versions = {version.pk: version for version in versions}
    ledger = Ledger.objects.filter(tenant=tenant).first() or Ledger()

    assert ledger.documents == len(documents)
    assert ledger.stored_bytes == sum(each.size for each in documents)
    assert ledger.passages == sum(each.passage_count for each in documents)
    named = {id_ for each in documents for id_ in (each.published_id, each.pending_id) if id_}
    assert named == versions.keys()
    assert stored_files(tenant) == {each.file for each in versions.values() if each.file}
    for version in versions.values():
        assert version.rows == (version.passage_count or 0)

    tallies = Counter()
    for document in documents:
        status = document.status
        state = State.WAITING if status.state in RUNNING else status.state
        tallies[document.source_id, state, status.error_code if state == "failed" else ""] += 1
        assert (document.pending_id is None) == (state == State.COMPLETED)
        assert versions[document.pending_id or document.published_id].size == document.size
        published = versions.get(document.published_id)
        assert document.passage_count == (published.rows if published else 0)
        assert ledger.active or state != State.WAITING or status.not_before
    stored = Tally.objects.filter(tenant=tenant).exclude(documents=0)
    assert {(t.source_id, t.state, t.error_code): t.documents for t in stored} == tallies
