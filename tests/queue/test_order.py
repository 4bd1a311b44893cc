import pytest

import sluice
from sluice.ingestion import tenants
from sluice.ingestion.errors import Conflict, ProcessingError
from sluice.ingestion.models import Attempt, Plan
from sluice.ingestion.queue import actions, counts, slices
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit
from tests.queue.embedders import long_text
from tests.queue.steps import claim, flood, let_time_pass, names, published, status, step, submit


def finished():
    return list(Attempt.objects.order_by("pk").values_list("document__name", flat=True))


def test_documents_finish_in_the_order_submitted_whatever_their_size(source, embedder):
    for number, passages in enumerate([1, 30, 2, 9, 1]):
        submit(source, str(number), long_text(passages))
    drain()
    assert finished() == list("01234")


def test_a_batch_finishes_in_order_too(source, batching):
    for number, passages in enumerate([1, 3, 0, 9, 1, 2]):
        submit(source, str(number), long_text(passages))
    step()
    assert names(step()) == list("12345")
    assert finished() == list("012345")


def test_a_retry_and_a_new_version_join_the_back(source, tenant, embedder):
    first, _, _ = (submit(source, name, external_id=name) for name in "abc")
    sluice.cancel(tenant, first)
    sluice.retry(tenant, first)
    submit(source, "b", "New text.", external_id="b")
    drain()
    assert finished() == list("cab")


def test_one_that_backs_off_or_is_paused_holds_nobody_up(source, tenant, embedder):
    _, paused, _ = (submit(source, name) for name in ("flaky", "paused", "last"))
    sluice.pause(tenant, paused)

    def fail(texts):
        if "flaky" in texts[0]:
            raise ProcessingError("Busy.", code="busy", permanent=False)

    embedder.before = fail
    drain()
    assert counts.counts(tenant) | {"running": 0} == {
        **dict.fromkeys(counts.NAMES, 0),
        **{"waiting": 1, "paused": 1, "completed": 1},
    }
    embedder.before = lambda texts: None
    sluice.resume(tenant, paused)
    let_time_pass()
    drain()
    assert counts.counts(tenant)["completed"] == 3


def test_two_versions_of_a_document_never_run_at_once(source, tenant):
    document = submit(source, text="Old.", external_id="1")
    old = claim()
    submit(source, text="New.", external_id="1")
    assert claim() is None
    slices.run(old)
    assert published(document) == []
    drain()
    assert published(document) == ["New."]
    audit(tenant)


def test_after_ten_are_cancelled_a_new_one_is_first_in_line(source, tenant):
    flood(source, 10)
    assert actions.act_on(tenant, "cancel") == actions.Acted(10, 0)
    document = submit(source)
    assert counts.places([document.status]) == {document.pk: 1}


def test_places_go_on_past_those_that_are_counted(source, tenant, monkeypatch):
    monkeypatch.setattr(counts, "COUNTED_PLACES", 5)
    documents = flood(source, 12)
    sluice.cancel(tenant, documents.pop(1))
    assert list(counts.places(map(status, documents)).values()) == list(range(1, 12))


def test_a_retry_clicked_twice_runs_once(source, tenant):
    document = submit(source, text=" ", inline=True)
    sluice.retry(tenant, document)
    with pytest.raises(Conflict, match="Can't retry a document that is waiting"):
        sluice.retry(tenant, document)
    drain()
    assert (status(document).state, status(document).attempts) == ("failed", 2)


def test_a_bulk_retry_counts_what_it_skips(source, tenant):
    failed = submit(source, text=" ", inline=True)
    running = submit(source, "running")
    claim()
    acted = actions.act_on(tenant, "retry", ids=[failed.pk, running.pk])
    assert acted == actions.Acted(acted=1, skipped=1)
    assert counts.counts(tenant)["running"] == counts.counts(tenant)["waiting"] == 1


def test_a_paused_tenant_keeps_its_line_and_pays_nothing_for_waiting(source, tenant):
    tenants.pause_tenant(tenant)
    document = submit(source, inline=True)
    let_time_pass()
    assert claim() is None
    tenants.resume_tenant(tenant)
    drain()
    assert (status(document).state, status(document).tries, finished()) == (
        "completed",
        0,
        ["note"],
    )


def test_without_burst_concurrency_is_a_hard_cap(source, tenant):
    tenants.change_tenant(tenant, plan=Plan.objects.create(name="two", burst=False, concurrency=2))
    flood(source, 5)
    assert [claim() is not None for _ in range(3)] == [True, True, False]
