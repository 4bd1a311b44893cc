"""Every address that names a source or a document, tried by everyone who mustn't reach it."""

import re

import pytest
from rest_framework.test import APIClient

from sluice.ingestion.api.openapi import description
from sluice.ingestion.models import Change, Document, IndexingStatus, Source

BODIES = {
    "change_source": {"name": "x"},
    "submit_documents": {"name": "x", "text": "x"},
    "set_sync": {"kind": "notion", "secret": "x"},
    "set_schema": {"fields": []},
    "change_document": {"enabled": False},
    "replace_document": {"text": "x"},
}
OPERATIONS = [
    (method, path, operation)
    for path, methods in description()["paths"].items()
    for method, operation in methods.items()
    if operation.get("security")
]
READING_POSTS = ("/documents/filter", "/documents/export", "/search", "/dify/retrieval")


def each(condition):
    chosen = [each for each in OPERATIONS if condition(*each[:2])]
    assert chosen
    return pytest.mark.parametrize("operation", chosen, ids=[" ".join(o[:2]) for o in chosen])


def call(client, operation, document):
    method, path, described = operation
    address = "/api/v1" + re.sub("{code}", "docs", path).replace("{id}", str(document.pk))
    return getattr(client, method)(address, BODIES.get(described["operationId"]))


def everything():
    return [list(model.objects.values()) for model in (Source, Document, IndexingStatus, Change)]


@each(lambda method, path: "{" in path)
def test_another_tenant_or_source_is_not_found(operation, document, outsider_api, notes_api):
    before = everything()
    for client in (outsider_api, notes_api):
        response = call(client, operation, document)
        assert (response.status_code, response.json()["code"]) == (404, "not_found")
    assert everything() == before


@each(lambda method, path: "{id}" in path)
def test_a_document_outside_the_filter_is_not_found(operation, pair, red_api):
    red, blue = pair
    before = everything()
    hidden = call(red_api, operation, blue)
    assert everything() == before
    blue.delete()
    assert (hidden.status_code, hidden.json()) == (404, call(red_api, operation, blue).json())
    assert call(red_api, operation, red).status_code in (200, 202, 204, 409)


@each(lambda method, path: method != "get" and path not in READING_POSTS)
def test_a_read_key_changes_nothing(operation, document, api_for, tenant):
    response = call(api_for(tenant, access="read"), operation, document)
    assert (response.status_code, response.json()["code"]) == (403, "read_only")


def test_nothing_answers_without_a_key(document):
    for operation in OPERATIONS:
        expected = 403 if "dify" in operation[1] else 401
        assert call(APIClient(), operation, document).status_code == expected, operation[1]


def test_lists_and_counts_stay_inside(pair, api, outsider_api, notes_api, red_api):
    def seen(client):
        return (
            [each["code"] for each in client.get("/api/v1/sources").json()["results"]],
            [each["name"] for each in client.get("/api/v1/documents").json()["results"]],
            client.get("/api/v1/queue").json()["waiting"],
            len(client.get("/api/v1/documents?external_id=blue").json()["results"]),
        )

    assert seen(api) == (["docs", "notes"], ["red", "blue"], 2, 1)
    assert seen(outsider_api) == ([], [], 0, 0)
    assert seen(notes_api) == (["notes"], [], 0, 0)
    assert seen(red_api) == (["docs", "notes"], ["red"], 1, 0)
    assert red_api.get("/api/v1/sources/docs").json()["document_count"] is None


@pytest.mark.parametrize("action", ["retry", "pause", "resume", "cancel", "reindex"])
def test_bulk_actions_stay_inside(action, pair, outsider_api, notes_api, red_api):
    address, blue = f"/api/v1/documents/{action}", {"ids": [str(pair[1].pk)]}
    before = everything()
    for client, body in [
        (outsider_api, {}),
        (outsider_api, blue),
        (notes_api, {}),
        (red_api, blue),
    ]:
        assert client.post(address, body).json() == {"acted": 0, "skipped": 0}
    assert everything() == before
    assert sum(red_api.post(address).json().values()) == 1


def test_a_scoped_write_can_neither_leave_the_scope_nor_take_over(pair, red_api):
    red = f"/api/v1/documents/{pair[0].pk}"
    new = {"name": "x", "text": "x"}
    before = everything()
    refused = [
        red_api.patch(red, {"name": "blue"}),
        red_api.post("/api/v1/sources/docs/documents", new),
        red_api.post(
            "/api/v1/sources/docs/documents",
            new | {"external_id": "blue", "name": "red"},
        ),
        red_api.post("/api/v1/sources", {"code": "mine"}),
        red_api.patch("/api/v1/sources/docs", {"name": "x"}),
        red_api.delete("/api/v1/sources/docs"),
        red_api.put("/api/v1/sources/docs/sync", BODIES["set_sync"]),
    ]
    assert [response.status_code for response in refused] == [403] * len(refused)
    assert everything() == before
