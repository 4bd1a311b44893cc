import pytest
from django.db import transaction

import sluice
from sluice.ingestion import sources
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.models import Attempt, Document, Passage, Version
from sluice.ingestion.queue import slices, tidying
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit, stored_files
from tests.queue.embedders import long_text, scripted
from tests.queue.steps import claim, let_time_pass, published, status, step, submit

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_long_document_gives_way_and_resumes_at_no_cost(source, embedder):
    document = submit(source, text=long_text(150))
    step()
    step()
    assert (status(document).progress, published(document)) == (8 / 150, [])
    drain()
    assert len(published(document)) == len(embedder.embedded) == len(set(embedder.embedded)) == 150
    assert not Passage.objects.filter(vector=None).exists()
    attempt = Attempt.objects.get()
    assert (attempt.outcome, set(attempt.seconds)) == (
        "completed",
        {"parsing", "splitting", "indexing"},
    )


def test_a_slice_with_time_to_spare_reads_on(source, batching):
    document = submit(source, text=long_text(200))
    batching.before = lambda texts: len(batching.embedded) == 4 and 1 / 0
    step()
    batching.before = lambda texts: None
    let_time_pass()
    drain()
    assert len(published(document)) == len(batching.embedded) == 200


def test_the_old_version_stays_until_the_new_is_whole_and_if_it_fails(source, tenant, embedder):
    document = submit(source, text="Old.", external_id="1", inline=True)
    submit(source, text=long_text(10), external_id="1")
    step()
    assert published(document) == ["Old."]
    submit(source, text=" ", external_id="1")
    drain()
    assert (status(document).state, published(document)) == ("failed", ["Old."])
    assert submit(source, text="Better.", external_id="1").outcome == "replaced"
    drain()
    assert published(document) == ["Better."]
    audit(tenant)


@pytest.mark.parametrize("action", ["cancel", "pause"])
def test_a_document_stopped_meanwhile_publishes_nothing(source, tenant, embedder, action):
    document = submit(source)
    embedder.before = lambda texts: getattr(sluice, action)(tenant, document)
    drain()
    assert published(document) == []
    assert status(document).state.startswith(action)
    assert status(document).lease_until is None
    audit(tenant)


def test_deleted_half_way_it_leaves_no_file_or_row(source, tenant, embedder):
    document = submit(source, "a.md", file=long_text(12).encode())
    step()
    embedder.before = lambda texts: sluice.delete(tenant, document)
    drain()
    assert not (Passage.objects.exists() or Version.objects.exists() or stored_files(tenant))
    audit(tenant)


def test_a_worker_that_lost_its_lease_publishes_nothing(source, tenant):
    document = submit(source)
    frozen = claim()
    let_time_pass()
    drain()
    slices.run(frozen)
    assert published(document) == ["About note."]
    assert Attempt.objects.filter(outcome="completed").count() == 1
    audit(tenant)


def test_three_reindexes_one_crashing_leave_one_version(source, tenant, embedder):
    document = submit(source, "a.md", file=long_text(9).encode(), inline=True)
    for crashes in (False, True, False):
        sluice.reindex(tenant, document)
        if crashes:
            claim()
            let_time_pass()
        drain()
    assert len(published(document)) == Passage.objects.count() == document.passage_count == 9
    assert len(embedder.embedded) == 9
    audit(tenant)


def test_only_changed_passages_are_embedded_again(source, embedder):
    submit(source, text=long_text(6), external_id="1", inline=True)
    submit(source, text=long_text(7), external_id="1", inline=True)
    assert len(embedder.embedded) == 7


def test_metadata_changed_while_it_runs_is_kept(source, tenant, embedder):
    document = submit(source, "a.md", file=b"---\nkind: note\nby: file\n---\nText.")
    embedder.before = lambda texts: sluice.update(tenant, document, metadata={"by": "user"})
    drain()
    assert Document.objects.get().metadata == {"kind": "note", "by": "user"}


def test_a_new_embedder_embeds_again_through_the_queue(source, tenant, sluice_settings, embedder):
    done = submit(source, "done", inline=True)
    submit(source, "half", long_text(9))
    step()
    sluice_settings(EMBEDDER=scripted(name="other"))
    tidying.embed_again()
    assert (status(done).state, published(done)) == ("waiting", ["About done."])
    drain()
    assert set(Version.objects.values_list("embedder", flat=True)) == {"other"}
    assert len(get_embedder().embedded) == 10
    tidying.embed_again()
    assert claim() is None
    audit(tenant)


def test_a_reindex_takes_the_sources_new_chunking(source, tenant):
    document = submit(source, text="A short sentence. " * 20, inline=True)
    sources.change_source(tenant, source, chunk_size=100)
    assert (
        document.passage_count,
        sluice.reindex(tenant, document, inline=True).passage_count,
    ) == (1, 4)


def test_a_submission_that_is_rolled_back_runs_nothing(source):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        submit(source)
        raise ZeroDivisionError
    assert claim() is None


def test_hosts_hear_of_completion_and_failure_even_if_a_receiver_raises(source):
    heard = []

    def receiver(document, **kwargs):
        heard.append((document.name, document.status.state))
        raise RuntimeError

    sluice.document_completed.connect(receiver)
    sluice.document_failed.connect(receiver)
    submit(source, "good")
    submit(source, "bad", " ")
    drain()
    sluice.document_completed.disconnect(receiver)
    sluice.document_failed.disconnect(receiver)
    assert heard == [("good", "completed"), ("bad", "failed")]
