from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

import sluice
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, State
from sluice.metadata import bulk
from tests.metadata.shelves import where


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ({"Owner": "a", "x": 1}, {"set": {"owner": "b"}}, {"Owner": "b", "x": 1}),
        ({"ok": 1}, {"set": {"ok": True}}, {"ok": True}),
        ({"a": 1}, {"set": {"a": None}}, {}),
        (
            {"c": {"City": "x"}},
            {"set": {"c.city": "y", "c.Zip": 1}},
            {"c": {"City": "y", "Zip": 1}},
        ),
        ({"c": "x"}, {"set": {"c.city": "y"}}, {"c": "x", "c.city": "y"}),
        ({"ACL": 1, "acl": 2, "acl.x": 3, "acls": 4}, {"unset": ["acl"]}, {"acls": 4}),
        ({"c": [{"a": 1, "b": 2}, {"a": 3}]}, {"unset": ["c.a"]}, {"c": [{"b": 2}, {}]}),
        ({}, {"add": {"Tags": "a"}}, {"Tags": ["a"]}),
        ({"tags": "a, b"}, {"add": {"tags": ["B", "c", "c"]}}, {"tags": ["a", "b", "c"]}),
        ({"tags": "a, b"}, {"add": {"tags": "A"}}, {"tags": "a, b"}),
        ({"tags": "a, B, c"}, {"remove": {"tags": "b"}}, {"tags": ["a", "c"]}),
        ({"tags": "a, b"}, {"remove": {"tags": "a, b"}}, {"tags": []}),
        ({"tags": "a, b"}, {"remove": {"tags": "z"}}, {"tags": "a, b"}),
        ({"tags": None}, {"remove": {"tags": "z"}}, {"tags": None}),
        ({"tags": [["a"]]}, {"remove": {"tags": "z"}}, {"tags": [["a"]]}),
        ({"tags": ["7", 7.0, "a、b"]}, {"remove": {"tags": [7, "a"]}}, {"tags": ["b"]}),
        ({"ids": ["kim", "Kim"]}, {"remove": {"ids": "kim"}}, {"ids": ["Kim"]}),
        ({"ids": "a,b"}, {"add": {"ids": "A,B"}}, {"ids": ["a,b", "A,B"]}),
    ],
)
def test_an_edit_finds_keys_and_values_as_a_filter_does(shelf, before, edit, after):
    shelf.declare(ids="keyword")
    shelf.put(a=before)
    expected = bulk.Updated(matched=1, changed=int(repr(before) != repr(after)))
    assert sluice.update_documents(shelf.tenant, all=True, dry_run=True, **edit) == expected
    assert shelf.metadata("a") == before
    assert sluice.update_documents(shelf.tenant, all=True, **edit) == expected
    assert shelf.metadata("a") == after


@pytest.mark.parametrize(
    "edit",
    [{}, {"set": {"a": 1}, "unset": ["A"]}, {"unset": "a"}, {"add": {"a": None}}, {"set": [1]}],
)
def test_a_senseless_edit_is_refused(shelf, edit):
    with pytest.raises(Invalid):
        sluice.update_documents(shelf.tenant, all=True, **edit)


@pytest.mark.parametrize("filter", [None, {"and": []}, where("n", "not in", [])])
def test_a_filter_that_is_always_true_needs_all(shelf, filter):
    shelf.put(a={"n": 1})
    with pytest.raises(Invalid, match='"all": true'):
        sluice.delete_documents(shelf.tenant, filter)
    assert sluice.delete_documents(shelf.tenant, filter, all=True).matched == 1


def test_one_document_that_refuses_leaves_all_unchanged(shelf):
    shelf.declare({"key": "tags", "type": "list", "required": True})
    shelf.put(**{f"d{n}": {"tags": ["a", "b"]} for n in range(501)}, last={"tags": "a"})
    with pytest.raises(Invalid, match=f"{shelf.documents['last'].id}. metadata.tags"):
        sluice.update_documents(shelf.tenant, all=True, remove={"tags": "a"})
    assert shelf.find(where("tags", "=", "a")).count == 502


def test_an_update_queues_nothing(shelf):
    sluice.submit(shelf.tenant, shelf.source, name="a", text="Words", inline=True)
    published = Document.objects.get().published_id
    assert sluice.update_documents(shelf.tenant, all=True, set={"n": 1}).changed == 1
    document = Document.objects.get()
    assert (document.status.state, document.published_id) == (State.COMPLETED, published)


@pytest.mark.parametrize("name", ["delete_many", "edit_many"])
def test_a_document_that_stops_matching_meanwhile_is_spared(shelf, monkeypatch, name):
    shelf.put(a={"old": True}, b={"old": True})
    change_many = getattr(bulk, name)

    def after_another_write(*arguments, **options):
        sluice.update_metadata(shelf.tenant, shelf.documents["a"], {"old": False})
        return change_many(*arguments, **options)

    monkeypatch.setattr(bulk, name, after_another_write)
    if name == "delete_many":
        assert sluice.delete_documents(shelf.tenant, where("old", "=", True)).matched == 1
    else:
        old = where("old", "=", True)
        assert sluice.update_documents(shelf.tenant, old, set={"n": 1}).changed == 1
    assert shelf.metadata("a") == {"old": False}


def test_updates_at_once_on_different_keys_all_hold(transactional_db, shelf):
    shelf.put(a={})

    def update(n):
        try:
            if n % 2:
                sluice.update_documents(shelf.tenant, all=True, set={f"k{n}": n})
            else:
                sluice.update_metadata(shelf.tenant, shelf.documents["a"], {f"k{n}": n})
            return shelf.names(where(f"k{n}", "=", n))
        finally:
            connections.close_all()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(update, range(24))) == [["a"]] * 24
    assert shelf.metadata("a") == {f"k{n}": n for n in range(24)}
