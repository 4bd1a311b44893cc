import pytest

from sluice.ingestion import documents
from sluice.ingestion.documents import get_document
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.submission import Item, replace, submit, submit_many

DOCUMENTS = "/api/v1/documents"


@pytest.fixture
def failed(tenant, source):
    return submit(tenant, source, name="empty.txt", file=b" ", external_id="e", inline=True)


def every(api, address, **query):
    while True:
        page = api.get(address, query).json()
        yield from page["results"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def test_documents_are_paged_in_a_fixed_number_of_queries(
    api, tenant, source, django_assert_max_num_queries
):
    submit_many(tenant, source, [Item(name=str(n), text="a") for n in range(30)])
    listed = [(each["name"], each["position"]) for each in every(api, DOCUMENTS, limit=10)]
    assert listed == [(str(n), n + 1) for n in range(30)]
    with django_assert_max_num_queries(4):
        api.get(DOCUMENTS)


def test_documents_are_chosen(api, document, failed):
    def names(**query):
        return [each["name"] for each in every(api, DOCUMENTS, **query)]

    assert names(source="docs") == ["Tents", "empty.txt"]
    assert names(status="completed") == ["Tents"]
    assert names(error=failed.status.error_code) == names(external_id="e") == ["empty.txt"]
    assert names(status="completed", external_id="e") == []


@pytest.mark.parametrize("few", [1, 100])
def test_paging_finds_the_same_whether_matches_are_few_or_many(
    api_for, tenant, source, monkeypatch, few
):
    monkeypatch.setattr(documents, "FEW", few)
    names = [f"{'red' if n % 2 else 'blue'} {n}" for n in range(30)]
    items = [Item(name=name, text="a" if n % 3 else " ") for n, name in enumerate(names)]
    cause = submit_many(tenant, source, items, inline=True)[0].status.error_code
    red = {"key": "$name", "op": "contains", "value": "red"}
    for scope, expected in [(None, names[::3]), (red, names[3::6])]:
        api = api_for(tenant, scope_filter=scope)
        for query in ({"status": "failed"}, {"error": cause, "source": "docs"}):
            assert [each["name"] for each in every(api, DOCUMENTS, limit=2, **query)] == expected


@pytest.mark.parametrize(
    "query", ["stauts=failed", "status=done", "status=", "source=a&source=b", "limit=0", "cursor=x"]
)
def test_a_doubtful_choice_is_refused(api, query):
    assert api.get(f"{DOCUMENTS}?{query}").status_code == 400
    assert api.post(f"{DOCUMENTS}/cancel?{query}").status_code == 400


def test_a_patch_merges_and_queues_nothing(api, document):
    address = f"{DOCUMENTS}/{document.pk}"
    api.patch(address, {"metadata": {"a": 1, "b": {"c": 2}}})
    changed = api.patch(
        address, {"name": "New", "enabled": False, "metadata": {"a": None, "b": {"d": 3}}}
    ).json()
    assert changed == api.get(address).json()
    assert (changed["name"], changed["enabled"], changed["status"]) == ("New", False, "completed")
    assert changed["metadata"] == {"b": {"c": 2, "d": 3}}


def test_a_merge_patch_may_say_that_it_is_one(api, document):
    address, kind = f"{DOCUMENTS}/{document.pk}", "application/merge-patch+json"
    assert api.patch(address, b'{"name": "New"}', content_type=kind).json()["name"] == "New"


def test_a_deleted_document_is_gone(api, document):
    address = f"{DOCUMENTS}/{document.pk}"
    assert api.delete(address, {"dry_run": True}).status_code == 400
    assert api.delete(address).status_code == 204
    assert api.get(address).status_code == api.delete(address).status_code == 404


def test_an_id_may_be_in_capitals(api, document):
    assert api.get(f"{DOCUMENTS}/{str(document.pk).upper()}").json()["id"] == str(document.pk)


def test_passages_are_paged_in_order(api, tenant, source):
    paragraphs = [f"Part {n}. " + "word " * 150 + "end" for n in range(5)]
    document = submit(tenant, source, name="a", text="\n\n".join(paragraphs))
    address = f"{DOCUMENTS}/{document.pk}/passages"
    assert api.get(address).json() == {"results": [], "next": None}
    drain()
    assert [each["text"] for each in every(api, address, limit=2)] == paragraphs


def test_passages_are_listed_while_a_new_version_is_published(api, document, monkeypatch):
    replace(document.tenant, document, text="New")
    stale, get = [get_document(document.tenant, document)], get_document
    drain()
    monkeypatch.setattr(
        documents, "get_document", lambda *a, **k: stale.pop() if stale else get(*a, **k)
    )
    assert [each["text"] for each in every(api, f"{DOCUMENTS}/{document.pk}/passages")] == ["New"]


def test_a_retry_that_fails_adds_an_attempt_and_shows_no_traceback(api, failed):
    address = f"{DOCUMENTS}/{failed.pk}"
    retried = api.post(f"{address}/retry").json()
    assert (retried["status"], retried["attempts"], retried["error"]) == ("waiting", 1, None)
    assert api.post(f"{address}/retry").status_code == 409
    drain()
    assert api.get(address).json()["attempts"] == 2
    attempts = list(every(api, f"{address}/attempts", limit=1))
    assert [each["error"] for each in attempts] == [api.get(address).json()["error"]] * 2
    assert "traceback" not in attempts[0]


def test_actions_move_a_document_and_the_counts(api, document):
    steps = {"reindex": "waiting", "pause": "paused", "resume": "waiting", "cancel": "cancelled"}
    for action, state in steps.items():
        assert api.post(f"{DOCUMENTS}/{document.pk}/{action}").json()["status"] == state
        assert {name: n for name, n in api.get("/api/v1/queue").json().items() if n} == {state: 1}


def test_a_bulk_action_counts_the_skipped(api, document, failed):
    assert api.post(f"{DOCUMENTS}/retry", {"ids": []}).json() == {"acted": 0, "skipped": 0}
    assert api.post(f"{DOCUMENTS}/retry", {"source": "docs"}).json() == {"acted": 1, "skipped": 1}
    assert api.post(f"{DOCUMENTS}/cancel?status=waiting").json() == {"acted": 1, "skipped": 0}
    assert api.post(f"{DOCUMENTS}/retry?status=failed", {"status": "paused"}).status_code == 400
