import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.base import ContentFile

from sluice.dashboard import listing
from sluice.dashboard.source import answers
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Document
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.submission import submit
from sluice.ingestion.syncing import set_sync
from sluice.metadata.indexes.local.index import LocalIndex
from tests.dashboard.records import Page, address, completed, failed, post, waiting

SOURCE = "/sources/docs"


def shelve(source):
    for name, year, tags in [("a", 2019, "red, blue"), ("b", 2020, "red"), ("c", 2021, None)]:
        completed(source, name, text=f"Kayaks of {year}.", metadata={"year": year, "tags": tags})


def test_documents_are_listed_and_counted_by_state(operator, source):
    completed(source, "a"), failed(source, "b"), waiting(source, "c")
    page = Page(operator, SOURCE)
    assert page.names == ["c", "b", "a"]
    assert page.texts("#sl-answer .sl-chip") == ["All 3", "Completed 1", "Waiting 1", "Failed 1"]
    assert Page(operator, SOURCE, state="failed").names == ["b"]


def test_every_list_can_be_paged_to_its_end(operator, source, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    monkeypatch.setattr(answers, "PAGE_SIZE", 2)
    shelve(source)
    for query in ("", "?state=completed", "?key=year&op=not+empty"):
        first = Page(operator, SOURCE + query)
        second = Page(operator, *first.attributes("[rel=next]", "href"))
        assert sorted(first.names + second.names) == ["a", "b", "c"]
        assert not second.texts("[rel=next]")


def test_a_code_in_several_tenants_is_a_choice(superuser, source, foreign):
    links = Page(superuser, SOURCE).attributes("tbody a", "href")
    assert links == [SOURCE + "?tenant=acme", SOURCE + "?tenant=outsider"]
    assert Page(superuser, links[1]).names == [foreign.name]
    assert post(superuser, SOURCE + "/upload", file=ContentFile(b"A", "a")).status_code == 404


def test_conditions_filter_and_facets_follow_them(operator, source):
    shelve(source)
    both = {"key": ["year", "tags"], "op": [">=", "in"], "value": ["2020", "red, green"]}
    assert Page(operator, SOURCE, **both).names == ["b"]
    assert Page(operator, SOURCE, **both, match="any").names == ["a", "b", "c"]
    assert Page(operator, SOURCE, key="tags", op="empty").names == ["c"]

    [red] = Page(operator, SOURCE).attributes("#sl-facets [title=red]", "href")
    page = Page(operator, SOURCE + red)
    assert page.names == ["a", "b"]
    assert sorted(page.texts("#sl-facets a")) == ["2019 1", "2020 1", "blue 1", "red 2"]
    assert page.attributes("#sl-facets [aria-current]", "href") == ["?"]


def test_an_id_makes_no_facet_and_counts_cover_more_than_the_sample(operator, source, monkeypatch):
    monkeypatch.setattr(answers, "SAMPLE", 2)
    monkeypatch.setattr(answers, "FACET_VALUES", 2)
    for number in range(5):
        waiting(source, str(number), metadata={"ref": f"r{number}", "team": "red"})
    assert Page(operator, SOURCE).texts("#sl-facets a") == ["red 5"]


def test_an_unfit_condition_is_named_and_never_ignored(operator, source):
    shelve(source)
    for unfit in ({"key": "year", "op": "="}, {"op": "=", "value": "2020"}):
        page = Page(operator, SOURCE, **unfit)
        assert page.text("#sl-answer").startswith("Condition 1: ")
        assert not page.names
    assert "'yaer'" in Page(operator, SOURCE, key="yaer", op="=", value="1").text(".sl-warning")


def test_a_search_keeps_to_the_conditions_and_marks_its_words(operator, source):
    shelve(source)
    page = Page(operator, SOURCE, q="kayak", key="year", op="=", value="2020")
    assert page.texts("#sl-answer .sl-prose") == ["Kayaks of 2020."]
    assert page.texts("mark") == ["Kayaks"]
    [link] = page.attributes("#sl-answer a", "href")
    assert link.startswith(address(Document.objects.get(name="b")))


def test_an_index_that_is_down_gets_a_banner_and_the_list_stays(
    operator, source, sluice_settings, monkeypatch
):
    def down(*arguments):
        raise Unavailable("The engine doesn't answer.")

    shelve(source)
    sluice_settings(INLINE=True)
    monkeypatch.setattr(LocalIndex, "check", down)
    monkeypatch.setattr(LocalIndex, "view", down)
    page = Page(operator, SOURCE)
    assert page.text("#sl-banners strong") == "The index is down."
    assert page.names == ["c", "b", "a"]
    assert Page(operator, SOURCE, key="a", op="empty").text("#sl-answer").startswith("The engine")


def test_an_upload_takes_the_metadata_that_the_source_requires(operator, source):
    source.fields = [{"key": "year", "type": "number", "required": True}]
    source.save()

    def upload(**fields):
        return post(operator, SOURCE + "/upload", file=ContentFile(b"Text.", "é.txt"), **fields)

    assert "year" in upload().json()["message"]
    assert upload(**{"field:year": "2020"}).json()["message"] == "Uploaded."
    assert upload(**{"field:year": "2020"}).json()["message"] == "Already in this source."
    assert list(Document.objects.values_list("name", "metadata")) == [("é.txt", {"year": 2020})]


def test_a_file_uploaded_again_keeps_the_metadata_that_was_not_filled_in(operator, source):
    submit(source.tenant, source, name="a.txt", file=b"Text.", metadata={"readers": ["hr"]})
    files = [ContentFile(b"Text.", name) for name in ("a.txt", "b.txt")]
    post(operator, SOURCE + "/upload", file=files, rest='{"batch": 2}')
    stored = dict(Document.objects.values_list("name", "metadata"))
    assert stored == {"a.txt": {"readers": ["hr"], "batch": 2}, "b.txt": {"batch": 2}}
    assert LogEntry.objects.get(object_repr="a.txt").change_message == "Changed the metadata."


@pytest.mark.parametrize(
    ("op", "value", "names"),
    [("=", "7", "ab"), ("!=", "7", "cd"), ("in", "8, 07", "cd"), (">=", "7", "abc")],
)
def test_a_typed_keyword_finds_numbers_too(operator, source, op, value, names):
    source.fields = [{"key": "reader", "type": "keyword"}]
    source.save()
    for name, reader in zip("abcd", [7, "7", 8, "07"], strict=True):
        completed(source, name, metadata={"reader": reader})
    assert Page(operator, SOURCE, key="Reader", op=op, value=value).names == list(names)


def test_sync_now_and_its_errors(operator, source, sluice_settings, tmp_path):
    folder = tmp_path / "inbox"
    folder.mkdir()
    (folder / "a.txt").write_text("Kayaks.")
    sluice_settings(FOLDER_ROOTS=[tmp_path])
    set_sync(source.tenant, source, kind="folder", options={"path": str(folder)}, trusted=True)
    drain()
    assert "Added1" in Page(operator, SOURCE).text("#sl-sync")

    folder.rename(tmp_path / "moved")
    assert post(operator, SOURCE + "/sync").status_code == 200
    assert Page(operator, SOURCE).text("#sl-sync .sl-state") == "Waiting"
    drain()
    assert Page(operator, SOURCE).text("#sl-sync .sl-bad")
