import pytest

import sluice
from sluice.ingestion.errors import BacklogFull, QuotaExceeded
from sluice.ingestion.models import Document, Plan
from sluice.ingestion.queue import slices
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit
from tests.queue.embedders import long_text
from tests.queue.steps import claim, flood, status, submit
from tests.queue.threads import at_once


def limit(**quotas):
    Plan.objects.create(name="free", is_default=True, **quotas)


def test_the_document_quota_refuses_new_ones_but_not_replacements(source, tenant):
    limit(max_documents=2)
    submit(source, external_id="1")
    with pytest.raises(QuotaExceeded, match="3 documents, and the plan allows 2"):
        flood(source, 2)
    other = submit(source, "other")
    assert submit(source, text="New.", external_id="1").outcome == "replaced"
    sluice.delete(tenant, other)
    assert submit(source, "third").outcome == "created"
    audit(tenant)


def test_a_replacement_counts_only_the_bytes_that_it_adds(source, tenant):
    limit(max_bytes=10)
    submit(source, file=b"12345678", external_id="1")
    submit(source, file=b"1234567890", external_id="1")
    with pytest.raises(QuotaExceeded, match="11 stored bytes"):
        submit(source, file=b"x")
    assert Document.objects.get().size == 10


def test_a_batch_past_the_plans_size_is_refused(source):
    limit(max_batch=2)
    with pytest.raises(QuotaExceeded, match="2 documents in one submission"):
        flood(source, 3)


def test_a_full_backlog_says_when_to_come_back(source):
    limit(max_backlog=2)
    with pytest.raises(QuotaExceeded, match="Send fewer"):
        flood(source, 3)
    flood(source, 2)
    with pytest.raises(BacklogFull) as refusal:
        submit(source)
    assert (refusal.value.status, refusal.value.retry_after) == (429, 5)
    drain()
    assert submit(source).outcome == "created"


def test_too_many_passages_fail_before_any_embedding(source, tenant, embedder):
    limit(max_passages=5)
    document = submit(source, text=long_text(6), inline=True)
    assert (document.status.error_code, embedder.embedded) == ("over_quota", [])
    Plan.objects.update(max_passages=6)
    assert sluice.retry(tenant, document, inline=True).passage_count == 6
    audit(tenant)


def test_two_workers_cannot_pass_the_passage_quota_together(source, tenant):
    limit(max_passages=5)
    documents = flood(source, 2, long_text(3))
    for batch in [claim(), claim()]:
        slices.run(batch)
    assert [status(each).state for each in documents] == ["completed", "failed"]
    audit(tenant)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("quota", ["max_documents", "max_backlog"])
def test_racing_submissions_cannot_pass_a_quota(source, tenant, quota):
    limit(**{quota: 3})
    results = at_once(8, lambda n: submit(source, f"n{n}", file=b"Text."))
    assert sum(isinstance(each, Document) for each in results) == Document.objects.count() == 3
    audit(tenant)
