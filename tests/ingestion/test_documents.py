import pytest

import sluice
from sluice.ingestion import documents
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import Change, Document
from tests.queue.steps import claim, submit
from tests.queue.threads import at_once


def test_a_patch_merges_and_queues_nothing(source, tenant):
    document = submit(source, metadata={"a": {"b": 1, "c": 2}, "d": 3}, inline=True)
    patched = sluice.update_metadata(tenant, document, {"a": {"b": None, "e": [1]}, "d": None})
    assert patched.metadata == Document.objects.get().metadata == {"a": {"c": 2, "e": [1]}}
    assert claim() is None


@pytest.mark.django_db(transaction=True)
def test_patches_at_once_on_different_keys_all_hold(source, tenant):
    document = submit(source)
    at_once(6, lambda n: sluice.update_metadata(tenant, document, {f"k{n}": n}))
    assert Document.objects.get().metadata == {f"k{n}": n for n in range(6)}


def test_the_feed_names_what_changed_and_nothing_else(source, tenant):
    document = submit(source, inline=True)
    sluice.update(tenant, document, enabled=False)
    sluice.update(tenant, document, enabled=False, metadata={})
    sluice.update(tenant, document, name="renamed")
    assert Document.objects.get().change_number == 4
    document.delete()
    feed = Change.objects.order_by("number").values_list("number", "documents", "passages")
    assert list(feed) == [(1, [1], []), (2, [1], [1]), (3, [1], []), (4, [1], [1]), (5, [1], [1])]


@pytest.mark.parametrize("name", ["get_document", "update", "delete", "cancel", "pause"])
def test_an_outsider_or_a_scope_finds_nothing(source, tenant, outsider, name):
    document = submit(source)
    with pytest.raises(NotFound):
        getattr(sluice, name)(outsider, document)
    with pytest.raises(NotFound):
        getattr(sluice, name)(tenant, document.pk, scope=sluice.Scope(sources=[]))


def test_lists_are_chosen_and_paged(source, tenant):
    for name, text in zip("abcd", ["A.", "", "C.", ""], strict=True):
        submit(source, name, text, inline=True)

    def listed(**choice):
        return "".join(each.name for each in documents.list_documents(tenant, **choice))

    assert (listed(after=1, limit=2), listed(status="failed"), listed(error="x")) == (
        "bc",
        "bd",
        "",
    )
    scope = sluice.Scope(filter={"key": "$name", "op": "in", "value": ["a", "c", "d"]})
    assert listed(scope=scope, after=1, limit=1) + listed(scope=scope, status="failed") == "cd"
