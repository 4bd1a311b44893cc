import pytest

import sluice
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document
from sluice.ingestion.scopes import matcher
from sluice.metadata import filtering
from tests.metadata.shelves import Shelf, where


@pytest.fixture
def shelf(shelf):
    shelf.declare(readers="keyword", denied="keyword", note="text")
    Shelf(shelf.tenant, "loose").put(undeclared={"readers": "kim", "denied": "kim"}, bare={})
    return shelf.put(
        listed={"readers": ["kim", "lee"]},
        capital={"readers": "Kim"},
        combined={"readers": "kim,lee"},
        barred={"readers": "lee", "denied": "kim"},
    )


@pytest.mark.parametrize(
    ("filter", "inside"),
    [
        (where("readers", "=", "kim"), ["listed"]),
        (where("readers", "in", []), []),
        # A source that doesn't declare the key is not opened by a denial either.
        (where("denied", "!=", "kim"), ["listed", "capital", "combined"]),
        (where("readers", "empty"), []),
        ({"not": {"not": where("denied", "not empty")}}, ["barred"]),
        ({"or": [where("$name", "=", "bare"), where("readers", "=", "kim")]}, ["bare", "listed"]),
    ],
)
def test_the_index_and_a_single_document_agree_on_a_scope(shelf, filter, inside):
    scope = sluice.Scope(filter=filter)
    assert shelf.names(scope=scope) == inside
    test = matcher(shelf.tenant, scope)
    assert [each.name for each in Document.objects.order_by("number") if test(each)] == inside


@pytest.mark.parametrize("filter", [where("note", "=", "x"), where("nope", "empty"), {}])
def test_a_scope_takes_only_keywords_and_built_in_keys(shelf, filter):
    with pytest.raises(Invalid) as refusal:
        shelf.find(scope=sluice.Scope(filter=filter))
    assert refusal.value.path == "scope.filter"


def test_a_scope_closes_when_its_field_is_no_longer_a_keyword(shelf):
    shelf.declare(readers="text")
    with pytest.raises(Invalid):
        shelf.find(scope=sluice.Scope(filter=where("readers", "=", "kim")))


def test_no_sources_means_no_documents(shelf):
    assert shelf.names(scope=sluice.Scope(sources=[])) == []
    assert shelf.names(scope=sluice.Scope(sources=["gone"])) == []
    assert shelf.names(sources=[]) == []


def test_a_document_that_leaves_the_scope_during_a_filter_is_not_shown(shelf, monkeypatch):
    index = filtering.get_index()
    view = index.view

    def view_then_revoke(tenant, head):
        seen = view(tenant, head)
        sluice.update_metadata(tenant, shelf.documents["listed"], {"readers": "lee"})
        return seen

    monkeypatch.setattr(index, "view", view_then_revoke)
    found = shelf.find(scope=sluice.Scope(filter=where("readers", "=", "kim")))
    assert (found.count, found.results) == (0, [])


@pytest.mark.parametrize(
    ("stored", "patch", "result"),
    [
        ({"ACL": {"Team": "red"}}, {"acl": {"team": "blue"}}, {"ACL": {}, "acl": {"team": "blue"}}),
        ({"acl": {"team": "red", "n": 1}}, {"acl.team": None}, {"acl": {"n": 1}}),
        ({"acl": [{"team": "red"}]}, {"acl.team": "blue"}, {"acl": [{}], "acl.team": "blue"}),
        ({"acl.team": "red"}, {"acl": {"team": "blue"}}, {"acl": {"team": "blue"}}),
        ({"acl.team": "red", "v.1": 1}, {"acl.team": None, "v": 2}, {"v.1": 1, "v": 2}),
        ({"acl.team": "red", "acls": 1}, {" Acl": None}, {"acls": 1}),
    ],
)
def test_a_patch_takes_a_permission_away_however_it_spells_the_key(shelf, stored, patch, result):
    shelf.declare({"key": "acl.team", "type": "keyword"})
    document = shelf.put(plan=stored).documents["plan"]
    scope = sluice.Scope(filter=where("acl.team", "=", "red"))
    assert shelf.names(scope=scope) == ["plan"]
    assert sluice.update_metadata(shelf.tenant, document, patch).metadata == result
    assert shelf.names(scope=scope) == []
