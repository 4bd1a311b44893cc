"""Hosts share an index without a lock, and any of them may stall or die."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connections, transaction
from django.db.models import QuerySet

import sluice
from sluice.ingestion.models import Change, Document, Ledger, Source
from sluice.ingestion.tenants import delete_tenant
from sluice.metadata.engines import following, shared
from sluice.metadata.engines.shared import SharedIndex
from sluice.metadata.engines.stores import Gone
from sluice.metadata.feed import Behind, read_head
from sluice.metadata.filters.tree import EVERYTHING
from tests.engines.backends import settle
from tests.engines.conftest import copy_of, numbers, where
from tests.fixtures.processes import wait_until


def copies(index):
    settle()
    return set(index.store.copies(index.store.prefix)) - {f"{index.store.prefix}_published"}


def test_an_index_is_made_on_the_first_write_and_dropped_when_empty(index, tenant, add):
    assert (numbers(index, tenant), index.tenants()) == ([], set())
    [document] = add({"a": 1})
    wait_until(lambda: index.saved_number(tenant) == read_head(tenant).position.number)
    assert index.tenants() == {tenant.uuid}
    sluice.delete(tenant, document)
    assert index.tenants() == set()
    add({"a": 2})
    assert numbers(index, tenant) == [2]
    delete_tenant(tenant)
    assert index.tenants() == set()


def test_each_tenant_has_an_index_of_its_own(index, tenant, outsider, add):
    add({"a": 1}, {"a": 2})
    add({"a": 2}, tenant=outsider, source=Source.objects.create(tenant=outsider, code="docs"))
    assert [numbers(index, each, where("a", "=", 2)) for each in (tenant, outsider)] == [[2], [1]]


def test_a_stale_write_neither_replaces_a_newer_one_nor_revives_a_document(index, tenant, add):
    changed, deleted = add({"v": "old"}, {"v": "old"}, inline=True)
    stale = read_head(tenant).position.number
    assert numbers(index, tenant) == [1, 2]  # the writer stalls with this copy in hand
    sluice.update_metadata(tenant, changed, {"v": "new"})
    sluice.delete(tenant, deleted)
    assert [each.document for each in sluice.search(tenant, "text").results] == [changed]
    settle()

    with transaction.atomic():  # what the stalled writer had read
        QuerySet(Document).update(metadata={"v": "old"})
        Document.objects.bulk_create([deleted])
        for kind in index.store.kinds:
            list(index.store.write(copy_of(index, tenant), kind, tenant, iter([[1, 2]]), stale))
        transaction.set_rollback(True)

    index.store.show(copy_of(index, tenant))
    assert numbers(index, tenant) == numbers(index, tenant, where("v", "=", "new")) == [1]
    assert len(sluice.search(tenant, "text", filter=where("v", "=", "new")).results) == 1


def test_a_write_to_a_dropped_index_does_not_bring_it_back(index, tenant, add):
    add({"a": 1}, inline=True)
    settle()
    copy = copy_of(index, tenant)
    index.drop(tenant.uuid)
    for kind in index.store.kinds:
        with pytest.raises(Gone):
            list(index.store.write(copy, kind, tenant, iter([[1]]), 9))
    assert index.tenants() == set()
    assert numbers(index, tenant) == [1]


def test_a_document_that_comes_while_the_index_is_dropped_is_found(index, tenant, add, monkeypatch):
    [document] = add({})
    settle()
    remove = index.store.remove

    def remove_late(copy):
        monkeypatch.setattr(index.store, "remove", remove)
        add({})
        assert numbers(index, tenant) == [2]
        remove(copy)

    monkeypatch.setattr(index.store, "remove", remove_late)
    sluice.delete(tenant, document)
    assert numbers(index, tenant) == [2]


def test_hosts_that_start_at_once_end_with_one_index(index, tenant, add, monkeypatch):
    monkeypatch.setattr(following._locks, "setdefault", lambda key, lock: lock)
    add(*[{}] * 30)
    settle()
    index.drop(tenant.uuid)
    start = threading.Barrier(4)

    def host(_):
        start.wait()
        try:
            return numbers(SharedIndex(index.store), tenant)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(host, range(4))) == [list(range(1, 31))] * 4
    assert copies(index) == {copy_of(index, tenant)}


@pytest.mark.parametrize("overlaid", [0, 200])
def test_a_transaction_sees_its_writes_and_the_engine_never_does(
    index, tenant, add, monkeypatch, overlaid
):
    monkeypatch.setattr(shared, "MAX_OVERLAID", overlaid)
    first, second, _ = add({"v": "a"}, {"v": "b"}, {"v": "b"}, inline=True)
    settle()
    with transaction.atomic():
        sluice.update_metadata(tenant, first, {"v": "b"})
        sluice.delete(tenant, second)
        add({"v": "c"}, inline=True)
        found = sluice.filter_documents(tenant, facets=["v"], order_by="-v")
        assert [document.number for document in found.results] == [4, 3, 1]
        assert found.facets["v"] == [{"value": "b", "count": 2}, {"value": "c", "count": 1}]
        results = sluice.search(tenant, "text", filter=where("v", "=", "b")).results
        assert sorted(each.document.number for each in results) == [1, 3]
        assert results[0].score == pytest.approx(results[1].score)
        transaction.set_rollback(True)
    add({"v": "d"})
    assert numbers(index, tenant, where("v", "in", ["b", "c"])) == [2, 3]


def test_a_restored_database_gets_a_new_index(index, tenant, add):
    add({"v": "lost"})
    settle()
    old = copy_of(index, tenant)
    QuerySet(Document).update(metadata={"v": "restored"})
    Change.objects.update(token="other")
    Ledger.objects.update(feed_token="other")
    assert numbers(index, tenant, where("v", "=", "restored")) == [1]
    assert old not in copies(index)


def test_a_rebuild_takes_over_only_when_it_is_whole(index, tenant, add, monkeypatch):
    add({"v": 1}, {"v": 2})
    view, old = index.view(tenant, read_head(tenant)), copy_of(index, tenant)
    settle()
    publish = index.store.publish

    def publish_late(*arguments):
        add({"v": 3})
        assert (numbers(index, tenant), copy_of(index, tenant)) == ([1, 2, 3], old)
        publish(*arguments)

    monkeypatch.setattr(index.store, "publish", publish_late)
    index.rebuild(tenant)
    assert copies(index) == {copy_of(index, tenant)} != {old}
    assert list(view.numbers(EVERYTHING)) == numbers(index, tenant) == [1, 2, 3]


def test_a_copy_that_is_being_replaced_is_gone_and_not_an_outage(opensearch, tenant, add):
    add({"v": 1})
    settle()
    store, done = opensearch.store, threading.Event()

    def ask():
        while not done.is_set():
            with suppress(Gone):
                if loaded := store.load(tenant.uuid, "documents"):
                    store.show(loaded[0])
                    store.cluster.search(loaded[0], {})

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            for _ in range(8):
                opensearch.rebuild(tenant)
        finally:
            done.set()
    assert [asker.exception() for asker in askers] == [None, None]


def test_tidying_removes_what_a_dead_rebuild_left_but_not_a_live_one(index, tenant, add):
    add({})
    settle()
    name = index.store.name_of(tenant.uuid)
    dead, live = f"{name}_{0:016x}", f"{name}_{int(time.time()):x}{0:08x}"
    for copy in (dead, live):
        index.store.create(copy)
    index.tidy(tenant)
    assert copies(index) == {copy_of(index, tenant), live}


def test_a_read_that_runs_out_of_time_says_so_and_the_work_goes_on(index, tenant, add, monkeypatch):
    add(*[{}] * 5)
    settle()
    index.drop(tenant.uuid)
    monkeypatch.setitem(following.BATCH, "documents", 2)
    monkeypatch.setattr("sluice.metadata.feed.deadline", lambda: 0)
    with pytest.raises(Behind):
        numbers(index, tenant)
    settle()
    assert numbers(index, tenant) == [1, 2, 3, 4, 5]
