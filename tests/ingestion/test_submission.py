from datetime import date
from io import BytesIO, StringIO

import pytest

import sluice
from sluice.ingestion import documents, sources, submission
from sluice.ingestion.errors import Forbidden, Invalid, NotFound, TooLarge
from sluice.ingestion.models import Attempt, Document
from sluice.ingestion.queue import slices
from sluice.ingestion.queue.turns import drain
from sluice.metadata.schemas import set_schema
from tests.queue.audit import audit, stored_files
from tests.queue.steps import claim, published, submit
from tests.queue.threads import at_once


@pytest.fixture
def teams(tenant, source):
    set_schema(tenant, source, {"fields": [{"key": "team", "type": "keyword"}]})
    return sluice.Scope(filter={"key": "team", "op": "=", "value": "red"})


def test_the_outcome_says_what_a_submission_changed(source):
    def outcome(text="Same.", **options):
        return submit(source, text=text, external_id="1", inline=True, **options).outcome

    assert outcome(metadata={"a": 1}) == "created"
    assert outcome(metadata={"a": 1}) == outcome() == "unchanged"
    assert outcome(metadata={"a": True}) == outcome(name="renamed") == "metadata_updated"
    assert Attempt.objects.count() == 1
    assert outcome("Other.") == "replaced"
    assert Document.objects.get().metadata["a"] is True


def test_an_unchanged_submission_is_still_seen(source):
    first, again = submit(source), submit(source)
    assert again.seen_at > first.seen_at
    assert again.updated_at == first.updated_at


def test_new_chunking_makes_the_same_content_new_work(source, tenant):
    submit(source, inline=True)
    sources.change_source(tenant, source, chunk_size=500)
    assert submit(source).outcome == "replaced"


def test_the_same_bytes_are_accepted_after_a_deletion(source, tenant):
    sluice.delete(tenant, submit(source, file=b"Same."))
    assert submit(source, file=b"Same.").outcome == "created"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("external_id", [None, "1"])
def test_the_same_bytes_twice_at_once_are_one_document_and_one_run(source, tenant, external_id):
    sent = at_once(4, lambda _: submit(source, file=b"Same.", external_id=external_id))
    assert sorted(each.outcome for each in sent) == ["created", *["unchanged"] * 3]
    drain()
    assert Attempt.objects.count() == 1
    audit(tenant)


@pytest.mark.django_db(transaction=True)
def test_a_list_may_name_one_document_several_times(source, tenant):
    items = [sluice.Item(name="a", file=text, external_id="1") for text in (b"A", b"A", b"B")]
    results = sluice.submit_many(tenant, source, items)
    assert [each.outcome for each in results] == ["created", "unchanged", "replaced"]
    drain()
    assert published(results[0]) == ["B"]
    audit(tenant)


def test_a_list_is_all_or_nothing_unless_it_is_partial(source, tenant):
    items = [sluice.Item(name="a", file=b"A"), sluice.Item(name="b", file=b"B", metadata={"$x": 1})]
    with pytest.raises(Invalid) as refusal:
        sluice.submit_many(tenant, source, items)
    assert refusal.value.path.startswith("[1]")
    assert not (Document.objects.exists() or stored_files(tenant))
    good, bad = sluice.submit_many(tenant, source, items, partial=True)
    assert (good.outcome, type(bad)) == ("created", Invalid)
    audit(tenant)


def test_a_nul_or_a_lone_surrogate_is_stored_as_a_replacement_character(source):
    submit(source, "a\0", "Some\0text\ud800.", metadata={"k\0": ["v\udfff"]}, inline=True)
    document = Document.objects.get()
    assert (document.name, document.metadata) == ("a\ufffd", {"k\ufffd": ["v\ufffd"]})
    assert document.latest.text == "Some\ufffdtext\ufffd."
    assert document.passage_count == 1


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"name": " "}, "name"),
        ({"name": "x" * 1001}, "name"),
        ({"text": b"bytes"}, "text"),
        ({"file": b"both"}, "text"),
        ({"text": None, "file": StringIO("text mode")}, "file"),
        ({"text": None, "file": "a/path.pdf"}, "file"),
        ({"external_id": "a\0"}, "external_id"),
        ({"external_id": ""}, "external_id"),
        ({"metadata": [1]}, "metadata"),
        ({"metadata": {"a": float("nan")}}, "metadata"),
        ({"metadata": {"a": object()}}, "metadata"),
    ],
)
def test_bad_input_is_refused_with_its_place(source, tenant, fields, path):
    with pytest.raises(Invalid) as refusal:
        sluice.submit(tenant, source, **{"name": "a", "text": "Text."} | fields)
    assert refusal.value.path == path
    assert claim() is None


def test_limits_of_size_and_depth_refuse(source, sluice_settings):
    sluice_settings(MAX_FILE_BYTES=5, MAX_METADATA_BYTES=30, MAX_METADATA_DEPTH=2)
    submit(source, file=b"12345", metadata={"a": {"b": 1}})
    for fields in (
        {"file": b"123456"},
        {"text": "ééé"},
        {"text": "a", "metadata": {"a": "x" * 30}},
    ):
        with pytest.raises(TooLarge):
            submit(source, **fields)
    with pytest.raises(Invalid, match="2 levels"):
        submit(source, text="a", metadata={"a": {"b": [1]}})


def test_a_file_gives_its_name_and_is_read_from_its_start(source, tenant, tmp_path):
    (path := tmp_path / "report.txt").write_text("All of it.")
    with path.open("rb") as file:
        file.read(3)
        document = sluice.submit("acme", "docs", file=file, metadata={"on": date(2025, 3, 2)})
    assert (document.name, document.metadata) == ("report.txt", {"on": "2025-03-02"})
    assert documents.open_content(tenant, document).read() == b"All of it."


def test_a_document_without_an_external_id_can_be_replaced(source, tenant):
    document = submit(source, inline=True)
    submission.replace(tenant, document, file=BytesIO(b"New."), inline=True)
    assert published(document) == ["New."]


def test_another_tenants_source_is_not_found(source, outsider):
    with pytest.raises(NotFound):
        sluice.submit(outsider, source, name="a", text="Text.")


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_old_text_never_shows_under_new_permissions(source, tenant, teams, in_two_steps):
    secret = b"---\nplan: secret\n---\nSecret."
    document = submit(source, "a.md", file=secret, external_id="1", metadata={"team": "red"})
    drain()
    if in_two_steps:
        submit(source, text="Public.", external_id="1", metadata={"team": "red", "note": 1})
        assert published(document) == ["Secret."]
    submit(source, text="Public.", external_id="1", metadata={"team": "all"})
    assert (published(document), document.metadata) == ([], {"team": "all"})
    drain()
    assert published(document) == ["Public."]


def test_a_scoped_write_stays_inside_before_and_after(source, teams):
    hidden = submit(source, external_id="1", metadata={"team": "blue"})
    for fields in (
        {"external_id": "1", "metadata": {"team": "red"}},
        {"external_id": "2", "metadata": {"team": "blue"}},
    ):
        with pytest.raises(Forbidden):
            submit(source, text="Mine.", scope=teams, **fields)
    assert Document.objects.get().metadata == hidden.metadata


def test_content_that_is_hidden_by_a_scope_makes_a_new_document(source, teams):
    submit(source, metadata={"team": "blue"})
    assert submit(source, metadata={"team": "red"}, scope=teams).outcome == "created"


def test_front_matter_lies_under_what_was_sent_and_grants_nothing(source, tenant, teams):
    def send(front, **options):
        file = f"---\n{front}\n---\nText.".encode()
        return submit(source, "a.md", file=file, external_id="1", inline=True, **options)

    front = "team: red\nkind: memo\nyear: 1999\nlang: en"
    assert send(front, metadata={"year": 2020}).metadata == {
        "year": 2020,
        "kind": "memo",
        "lang": "en",
    }
    assert send(front, metadata={"year": 2020}).outcome == "unchanged"
    sluice.update_metadata(tenant, Document.objects.get(), {"lang": "fr"})
    assert send("lang: de\nnew: 1").metadata == {"year": 2020, "lang": "fr", "new": 1}


def test_a_version_withdrawn_while_the_next_is_running_is_counted_out_once(source, tenant, teams):
    submit(source, text="Old.", external_id="1", metadata={"team": "red"}, inline=True)
    submit(source, text="New.", external_id="1")
    batch = claim()
    submit(source, text="New.", external_id="1", metadata={"team": "all"})
    slices.run(batch)
    audit(tenant)


def test_a_reindex_does_not_bring_back_front_matter_that_was_removed(source, tenant):
    document = submit(source, "a.md", file=b"---\nkind: memo\ndraft: true\n---\nText.", inline=True)
    sluice.update_metadata(tenant, document, {"draft": None})
    assert sluice.reindex(tenant, document, inline=True).metadata == {"kind": "memo"}
