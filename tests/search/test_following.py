"""The local passage index, against everything that can happen to a feed and to a cache."""

import shutil
import threading
from contextlib import suppress

import pytest
from django.db import connections, transaction

import sluice
from sluice.ingestion import signals
from sluice.ingestion.models import Change
from sluice.ingestion.queue.tidying import embed_again
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.submission import Item
from sluice.ingestion.tenants import delete_tenant
from sluice.metadata import feed
from sluice.metadata.indexes.folders import folder_of, locked
from sluice.metadata.search import upkeep
from sluice.metadata.search.local import following, memory, scoring, store
from tests.search.embedders import words

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def background(monkeypatch):
    """Makes tails and steps short, and holds back the work that would go to a thread."""
    for module in (following, upkeep):
        monkeypatch.setattr(module, "TAIL", 5)
    monkeypatch.setattr(upkeep.follow, "__defaults__", (5,))
    monkeypatch.setattr(following, "STEP", 8)
    held = {}
    monkeypatch.setattr(feed, "in_background", held.__setitem__)
    return held


@pytest.fixture
def folder(tenant):
    return folder_of("passages", tenant.uuid)


@pytest.fixture
def thirty(tenant, source):
    items = [Item(name=f"n{i}", text=f"apple word{i}", external_id=f"n{i}") for i in range(30)]
    return sluice.submit_many(tenant, source, items, inline=True)


def names(tenant, query="apple", **options):
    return {hit.document.name for hit in sluice.search(tenant, query, limit=100, **options).results}


def restart():
    memory._memory.cache_clear()


def forbid_reading(monkeypatch):
    read = following.passage_records
    monkeypatch.setattr(
        following, "passage_records", lambda t, owed: pytest.fail() if owed else read(t, owed)
    )


def test_a_worker_saves_the_index_for_other_processes(tenant, source, redis_url, monkeypatch):
    monkeypatch.setattr(following, "STEP", 100)
    sluice.submit_many(tenant, source, [Item(name=f"{i}", text=f"apple {i}") for i in range(30)])
    drain()
    signals.tidying.send(None)
    restart()
    forbid_reading(monkeypatch)
    assert len(names(tenant)) == 30


def test_a_few_changes_are_found_without_writing(tenant, thirty, add, folder):
    assert len(names(tenant)) == 30
    saved = store.read_manifest(folder)
    add("n0", "pear")
    sluice.delete(tenant, thirty[1])
    for _ in range(2):
        assert (len(names(tenant)), names(tenant, "pear")) == (28, {"n0"})
        restart()
    assert store.read_manifest(folder) == saved


def test_a_tail_is_saved_once_it_is_long(tenant, add, folder, background):
    for count in range(1, 14):
        add(f"n{count}", "apple")
        background.clear()  # the writer's, which may be on another host
        assert len(names(tenant)) == count
    background["passages", tenant.uuid]()
    assert store.read_manifest(folder).passages == 13


def test_it_searches_when_the_disk_is_full(tenant, thirty, monkeypatch, caplog):
    def refuse(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(store, "write_segment", refuse)
    assert len(names(tenant)) == 30
    assert "No space left" in caplog.text


@pytest.mark.parametrize("count", [1, 20])
def test_a_transaction_sees_its_own_writes_and_leaves_no_trace(tenant, thirty, add, count):
    before = names(tenant)
    with suppress(ZeroDivisionError), transaction.atomic():
        for i in range(count):
            add(f"n{i}", "pear")
        assert (len(names(tenant, "pear")), len(names(tenant))) == (count, 30 - count)
        raise ZeroDivisionError
    for i in range(count):  # the same feed numbers and passage ids again
        add(f"m{i}", "plum")
    for _ in range(2):
        assert (names(tenant), names(tenant, "pear")) == (before, set())
        assert len(names(tenant, "plum")) == count
        restart()


@pytest.mark.parametrize("damage", ["removed", "manifest", "missing", "short", "empty", "pruned"])
def test_a_damaged_index_is_rebuilt(tenant, thirty, add, folder, damage):
    names(tenant)
    segment = folder / store.read_manifest(folder).segments[0]
    add("late", "apple")
    {
        "removed": lambda: shutil.rmtree(folder),
        "manifest": lambda: (folder / store.MANIFEST).write_text("[1"),
        "missing": segment.unlink,
        "short": lambda: segment.write_bytes(segment.read_bytes()[:-9]),
        "empty": lambda: segment.write_bytes(b""),
        "pruned": lambda: Change.objects.filter(number__lt=Change.objects.count()).delete(),
    }[damage]()
    restart()
    assert len(names(tenant)) == 31
    assert len(store.load(folder).stack) == 31


def test_past_the_bound_it_refuses_and_goes_on(tenant, thirty, sluice_settings, background):
    sluice.filter_documents(tenant)
    sluice_settings(CATCH_UP_SECONDS=0)
    background.clear()
    with pytest.raises(feed.Behind):
        names(tenant)
    background["passages", tenant.uuid]()
    assert len(names(tenant)) == 30


def test_a_search_does_not_wait_for_a_writer(tenant, thirty, add, folder):
    names(tenant)
    add("late", "apple")
    restart()
    with locked(folder):
        assert len(names(tenant)) == 31


def test_a_rebuild_replaces_every_file(tenant, thirty, folder):
    names(tenant)
    before = set(folder.iterdir())
    upkeep.rebuild(tenant)
    assert set(folder.iterdir()) & before == {folder / store.MANIFEST}
    assert len(names(tenant)) == 30


@pytest.mark.parametrize("whole", [False, True])
def test_the_index_goes_with_the_last_document(tenant, thirty, folder, whole):
    names(tenant)
    assert folder.exists()
    if whole:
        delete_tenant(tenant)
    else:
        for document in thirty:
            sluice.delete(tenant, document)
    assert not folder.exists()


def test_memory_is_bounded_across_tenants(tenant, outsider, add, sluice_settings):
    sluice_settings(INDEX_MEMORY_BYTES=5000)
    add("ours", "apple")
    add("theirs", "apple", tenant=outsider, source=sluice.create_source(outsider, "docs"))
    assert [names(each) for each in (tenant, outsider, tenant)] == [{"ours"}, {"theirs"}, {"ours"}]
    assert not len(memory.get_memory().get(outsider.uuid).stack)


@pytest.mark.parametrize(
    ("change", "texts"),
    [({"text": "apple anew", "team": "red"}, ["apple anew"]), ({"text": "apple", "team": "x"}, [])],
)
def test_a_change_during_a_search_is_noticed(tenant, add, monkeypatch, change, texts):
    add("a", "apple", team="red")
    find = scoring.find

    def find_then_change(*arguments):
        monkeypatch.setattr(scoring, "find", find)
        found = find(*arguments)
        add("a", **change)
        return found

    monkeypatch.setattr(scoring, "find", find_then_change)
    found = sluice.search(tenant, "apple", filter={"key": "team", "op": "=", "value": "red"})
    assert [result.text for result in found.results] == texts


def test_threads_search_while_another_writes(tenant, thirty, add):
    done, seen = threading.Event(), []

    def search():
        try:
            while not done.wait(0.002):
                seen.append({f"n{i}" for i in range(30)} <= names(tenant))
        except Exception as error:
            seen.append(error)
        finally:
            connections.close_all()

    threads = [threading.Thread(target=search) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for i in range(20):
            add(f"m{i}", "apple pear")
            assert len(names(tenant, "pear")) == i + 1
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert set(seen) == {True}


def test_search_goes_on_while_the_queue_changes_the_model(tenant, add, sluice_settings, redis_url):
    sluice_settings(EMBEDDER=words("1"))
    add("old", "annual leave")
    assert names(tenant, "vacation", mode="vector", min_score=0.5) == {"old"}

    sluice_settings(EMBEDDER=words("3"))
    add("recent", "sick leave")
    embed_again()
    assert names(tenant, "vacation") == {"recent"}  # not even with a low score
    found = sluice.search(tenant, "annual", mode="vector", min_score=0.5)
    assert ([each.document.name for each in found.results], found.mode) == (["old"], "hybrid")
    assert "no vector" in found.warnings[0]

    drain()
    found = sluice.search(tenant, "vacation", mode="vector", min_score=0.5)
    assert (len(found.results), found.mode, found.warnings) == (2, "vector", [])
