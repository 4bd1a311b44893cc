"""What is particular to the local index: its folder, its memory and its catching up."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connection, connections, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

import sluice
from sluice.ingestion import signals
from sluice.ingestion.models import Document, Ledger, Tenant
from sluice.metadata import feed
from sluice.metadata.indexes import folders, get_index
from sluice.metadata.indexes.local import building, followers, matching, sketches, storage, strings
from tests.fixtures.processes import wait_until
from tests.metadata.shelves import Shelf, where

pytestmark = pytest.mark.django_db(transaction=True)
EVEN = where("even", "=", True)


def numbered(count):
    return {f"d{n}": {"n": n, "even": n % 2 == 0} for n in range(count)}


def elsewhere(work):
    """On another connection."""

    def run():
        try:
            return work()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


@pytest.fixture
def folder(shelf):
    assert shelf.put(**numbered(4)).names(EVEN) == ["d0", "d2"]
    return folders.folder_of("documents", shelf.tenant.uuid)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(followers, "BATCH", 5)
    monkeypatch.setattr(followers, "TAIL", 5)
    yield
    wait_until(lambda: not feed._running)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"x" * path.stat().st_size),
}


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("pattern", ["manifest", "*.segment"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_heals(monkeypatch, request, shelf, damage, pattern, restarted):
    monkeypatch.setattr(storage, "MAPPED_FROM", 0)
    folder = request.getfixturevalue("folder")
    [path] = folder.glob(pattern)
    wait_until(lambda: folder.touch() or folder.stat().st_mtime_ns > path.stat().st_mtime_ns)
    DAMAGE[damage](path)
    if restarted:
        get_index.cache_clear()
    assert shelf.names(EVEN) == ["d0", "d2"]
    assert storage.load(folder).parts


def test_a_deleted_folder_heals(shelf, folder):
    shutil.rmtree(folder.parent)
    assert shelf.names(EVEN) == ["d0", "d2"]
    assert folder.stat().st_mode & 0o777 == 0o700


def test_an_old_copy_of_the_folder_catches_up(shelf, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    sluice.delete(shelf.tenant, shelf.documents["d0"])
    get_index().rebuild(shelf.tenant)
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "copy", folder)
    assert shelf.names(EVEN) == ["d2"]


def test_another_time_zone_outdates_the_index(shelf, settings):
    settings.TIME_ZONE = "UTC"
    midnight = where("day", "=", "2024-01-01T00:00:00Z")
    assert shelf.put(a={"day": "2024-01-01"}).names(midnight) == ["a"]
    settings.TIME_ZONE = "Asia/Tokyo"
    assert shelf.names(midnight) == []


def test_a_folder_that_cannot_be_written_leaves_filters_working(shelf, sluice_settings, tmp_path):
    (tmp_path / "file").touch()
    sluice_settings(INDEX_FOLDER=tmp_path / "file")
    assert shelf.put(**numbered(4)).names(EVEN) == ["d0", "d2"]
    with pytest.raises(sluice.SluiceError, match="folder"):
        get_index().check()


def test_a_quiet_filter_takes_two_queries_and_gives_what_the_orm_would(shelf, folder):
    shelf.put(d0={"even": True, "big": 2**70 + 1, "text": "é😀"}).find()
    with CaptureQueriesContext(connection) as queries:
        found = shelf.find(EVEN).results[0]
        assert found.source.code == "docs"
    assert len(queries) == 2
    stored = Document.objects.get(pk=found.pk)
    for field in Document._meta.concrete_fields:
        assert repr(getattr(found, field.attname)) == repr(getattr(stored, field.attname))
    assert (found.status.state, found.source.chunk_size) == ("waiting", 1000)


def test_past_the_bound_the_answer_is_503_and_the_work_goes_on(
    api, shelf, sluice_settings, small_steps
):
    shelf.put(**numbered(40))
    sluice_settings(CATCH_UP_SECONDS=0)
    response = api.post("/api/v1/documents/filter", {"filter": EVEN})
    assert (response.status_code, response["Retry-After"]) == (503, "2")
    wait_until(lambda: not feed._running)
    assert api.post("/api/v1/documents/filter", {"filter": EVEN}).json()["count"] == 20


def test_a_host_without_workers_follows_in_the_background(shelf, small_steps):
    shelf.put(**numbered(10))
    wait_until(lambda: get_index().saved_number(shelf.tenant) == 1)


def test_tidying_saves_a_quiet_tenants_tail(shelf, folder):
    shelf.put(more={})
    assert get_index().saved_number(shelf.tenant) < Ledger.objects.get().feed_number
    signals.tidying.send(None)
    assert get_index().saved_number(shelf.tenant) == Ledger.objects.get().feed_number


def test_nobody_else_sees_an_open_transactions_writes(shelf, folder):
    with transaction.atomic():
        assert shelf.put(own={"even": True}).names(EVEN) == ["d0", "d2", "own"]
        found = elsewhere(lambda: shelf.find(EVEN, limit=0).count)
        assert found == 2


def test_an_older_snapshot_is_not_a_divergence(shelf, folder):
    def write_and_save():
        shelf.put(d1={"even": True})
        get_index().rebuild(shelf.tenant)

    connection.set_autocommit(False)
    try:
        with connection.cursor() as cursor:
            repeatable = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            cursor.execute("BEGIN DEFERRED" if connection.vendor == "sqlite" else repeatable)
        assert Document.objects.count() == 4
        elsewhere(write_and_save)
        saved = storage.stamp(folder)
        assert shelf.names(EVEN) == ["d0", "d2"]
        assert storage.stamp(folder) == saved
    finally:
        connection.rollback()
        connection.set_autocommit(True)


def test_filters_and_writes_go_on_during_a_rebuild(shelf, folder, monkeypatch):
    started, release, compact = threading.Event(), threading.Event(), followers.compact

    def held_up(*arguments):
        started.set()
        release.wait()
        return compact(*arguments)

    monkeypatch.setattr(followers, "compact", held_up)
    with ThreadPoolExecutor(1) as pool:
        rebuilt = pool.submit(elsewhere, lambda: get_index().rebuild(shelf.tenant))
        started.wait()
        try:
            assert shelf.put(d0={}).names(EVEN) == ["d2"]
        finally:
            release.set()
        rebuilt.result()
    assert shelf.names(EVEN) == ["d2"]


def test_merges_stop_at_the_largest_size(shelf, small_steps, monkeypatch):
    monkeypatch.setattr(building, "LARGEST", 8000)
    monkeypatch.setattr(followers, "LARGEST", 8000)
    get_index().rebuild(shelf.put(**numbered(200)).tenant)
    parts = storage.load(folders.folder_of("documents", shelf.tenant.uuid)).parts
    assert 1 < len(parts) < 40
    assert max(part.weight for part in parts) <= 8000
    assert shelf.names(EVEN, order_by="-n", limit=7) == [f"d{n}" for n in range(198, -1, -2)]
    assert shelf.facet("even") == [(False, 100), (True, 100)]


def test_memory_is_bounded_across_tenants(shelf, outsider, sluice_settings):
    sluice_settings(INDEX_MEMORY_BYTES=1)
    shelves = [shelf.put(a={}), Shelf(outsider).put(b={})]
    assert [each.names() for each in shelves * 2] == [["a"], ["b"]] * 2
    assert list(get_index()._followers) == [outsider.uuid]


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.text("ab", min_size=1, max_size=7), min_size=1),
    st.text("ab", min_size=1),
    st.booleans(),
)
def test_scans_and_sketches_find_every_substring(texts, needle, at_end):
    holds = str.endswith if at_end else str.__contains__
    expected = [at for at, each in enumerate(texts) if holds(each, needle)]
    wanted = needle.encode() + strings.END * at_end
    text, starts = strings.pack([each.encode() for each in texts])
    table = strings.Strings(text, 0, starts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strings, "_SHORT_TEXT", 0)
        patch.setattr(sketches, "_TERMS_AT_ONCE", 8)
        assert list(table.holding(wanted, 0, len(texts))) == expected
        rows = sketches.sketch(np.frombuffer(text, np.uint8), starts)
    if len(wanted) >= 3:
        chosen = sketches.candidates(rows, wanted, len(texts))
        assert table.holding_among(wanted, chosen) == expected


@pytest.mark.parametrize("distinct", [1, 254, 255, 256, 257])
def test_ranks_answer_ranges_at_the_edges_of_their_type(shelf, monkeypatch, distinct):
    monkeypatch.setattr(matching, "_FEW", 0)
    shelf.put(none={}, **{f"d{n}": {"n": n} for n in range(distinct)})
    assert shelf.find(where("n", ">=", 0)).count == distinct
    assert shelf.find(where("n", ">", 0)).count == distinct - 1
    assert shelf.find(where("n", "<", distinct - 1)).count == distinct - 1


def test_a_host_drops_what_was_deleted_on_another(shelf, folder, outsider, monkeypatch):
    Shelf(outsider).put(theirs={})
    with monkeypatch.context() as patch:
        patch.setattr(signals.feed_moved, "send_robust", lambda *_, **__: None)
        sluice.delete_documents(shelf.tenant, all=True)
    Tenant.objects.filter(pk=outsider.pk).delete()
    assert len(get_index().tenants()) >= 2
    assert (shelf.names(), folder.exists()) == ([], False)
    get_index()._tidy_at = 0
    shelf.put(again={})
    wait_until(lambda: not feed._running)
    assert get_index().tenants() == [shelf.tenant.uuid]


def test_a_read_does_not_wait_for_writes_that_came_after_it(shelf, folder, small_steps):
    head = feed.read_head(shelf.tenant)
    get_index().rebuild(shelf.put(next={}).tenant)
    with folders.locked(folder):
        shelf.put(**numbered(20))
        assert get_index().view(shelf.tenant, head).position == head.position.number + 1


def test_catching_up_in_many_short_steps_leaves_few_files(shelf, small_steps, monkeypatch):
    monkeypatch.setattr(followers.Follower, "save_in_background", lambda *_: None)
    follower = followers.Follower(shelf.put(**numbered(200)).tenant)
    for _ in range(39):
        with pytest.raises(feed.Behind):
            follower.save(until=0)
    assert len(list(follower.folder.glob("*.segment"))) < 25
    assert shelf.find(EVEN).count == 100
