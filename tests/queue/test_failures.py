from datetime import timedelta

import pytest

import sluice
from sluice.ingestion import files
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.models import Attempt
from sluice.ingestion.queue import slices
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit
from tests.queue.embedders import long_text
from tests.queue.steps import claim, flood, let_time_pass, names, published, status, step, submit


def raising(error, when=lambda texts: True):
    def before(texts):
        if when(texts):
            raise error

    return before


def busy(**options):
    return ProcessingError("The server is busy.", code="busy", permanent=False, **options)


def test_a_passing_fault_backs_off_for_longer_each_time_and_then_fails(source, tenant, embedder):
    document, waits = submit(source), []
    embedder.before = raising(busy())
    for _ in range(4):
        drain()
        waits.append((status(document).not_before - status(document).updated_at).seconds)
        let_time_pass()
    drain()
    assert waits == [2, 6, 18, 54]
    assert (status(document).state, status(document).attempts) == ("failed", 1)
    assert [each.outcome for each in document.history.order_by("pk")] == ["retrying"] * 4 + [
        "failed"
    ]
    sluice.retry(tenant, document)
    drain()
    assert (status(document).state, status(document).tries) == ("waiting", 1)
    audit(tenant)


def test_retry_after_is_honoured_without_holding_a_worker(source, embedder):
    document = submit(source)
    embedder.before = raising(busy(retry_after=600))
    drain()
    assert status(document).not_before - status(document).updated_at == timedelta(seconds=600)
    assert status(document).lease_until is None


def test_a_permanent_fault_fails_at_once_and_is_not_run_again_unasked(source):
    document = submit(source, text="", inline=True)
    assert (document.status.state, document.status.error_code) == ("failed", "empty")
    assert submit(source, text="").outcome == "unchanged"
    assert claim() is None


def test_after_a_fault_at_passage_900_the_retry_embeds_the_last_100(source, tenant, batching):
    document = submit(source, text=long_text(1000))
    refusal = ProcessingError("No credit left.", code="unpaid")
    batching.before = raising(refusal, lambda texts: len(batching.embedded) == 900)
    drain()
    assert (status(document).state, status(document).progress) == ("failed", 0.9)
    batching.before, batching.embedded = lambda texts: None, []
    sluice.retry(tenant, document, inline=True)
    assert (len(batching.embedded), len(published(document))) == (100, 1000)


def test_a_passage_that_the_embedder_refuses_fails_only_its_document(source, batching):
    submit(source, "pace", inline=True)
    documents = [submit(source, name) for name in ("a", "poison", "c", "d", "e")]
    refusal = ProcessingError("Refused.", code="refused")
    batching.before = raising(refusal, lambda texts: "poison" in "".join(texts))
    drain()
    assert [status(each).state[0] for each in documents] == list("cfccc")
    assert Attempt.objects.count() == 6


def test_a_crashed_batch_runs_singly_and_only_the_culprit_pays(source, tenant, batching):
    submit(source, "pace", inline=True)
    documents = flood(source, 3)
    assert len(claim().documents) == 3
    let_time_pass()
    assert names(step()) == ["n0"]
    while batch := claim():
        if names(batch) != ["n1"]:
            slices.run(batch)
        let_time_pass()  # the lease
        let_time_pass()  # and the back-off after it
    assert [(status(each).state, status(each).tries) for each in documents] == [
        ("completed", 0),
        ("failed", 5),
        ("completed", 0),
    ]
    assert status(documents[1]).error_code == "worker_lost"
    audit(tenant)


def test_an_interrupted_worker_gives_its_batch_back_at_no_cost(source, embedder):
    document = submit(source)
    embedder.before = raising(SystemExit())
    with pytest.raises(SystemExit):
        step()
    assert (status(document).state, status(document).tries) == ("waiting", 0)
    assert names(claim()) == ["note"]


def test_a_bug_shows_its_details_only_in_the_traceback(source, embedder):
    document = submit(source)
    embedder.before = raising(ValueError("secret \0 \ud800"))
    drain()
    assert status(document).error_code == "internal_error"
    assert "secret" not in status(document).error_message
    assert "secret \ufffd \ufffd" in Attempt.objects.get().traceback


def test_an_error_message_may_hold_a_nul(source, embedder):
    embedder.before = raising(ProcessingError("a\0b\udc00", code="odd"))
    assert submit(source, inline=True).status.error_message == "a\ufffdb\ufffd"


def test_a_vanished_file_says_so_and_the_same_upload_mends_it(source):
    document = submit(source, "a.txt", file=b"Hello there.")
    files.storage().delete(document.latest.file)
    drain()
    assert status(document).error_code == "file_missing"
    assert "Upload it again" in status(document).error_message
    submit(source, "a.txt", file=b"Hello there.", inline=True)
    assert published(document) == ["Hello there."]
