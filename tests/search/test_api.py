import pytest
from rest_framework.test import APIClient

import sluice
from sluice.ingestion.models import Source

SEARCH = "/api/v1/search"
DIFY = "/api/v1/dify/retrieval"
RED = {"key": "team", "op": "=", "value": "red"}


@pytest.fixture
def teams(tenant, source, outsider, add):
    Source.objects.filter(pk=source.pk).update(fields=[{"key": "team", "type": "keyword"}])
    add("blue", "pear or apple", team="blue")
    add("elsewhere", "plum or apple", source=sluice.create_source(tenant, "other"))
    add("theirs", "apple", tenant=outsider, source=sluice.create_source(outsider, "docs"))
    return add("red", "🙂 Apples", team="red")


def retrieve(api, knowledge_id="docs", query="apple", **members):
    setting = {"top_k": 10, "score_threshold": 0.0}
    body = {"retrieval_setting": setting, "metadata_condition": None} | members
    return api.post(DIFY, {"knowledge_id": knowledge_id, "query": query, **body})


def titles(response):
    assert response.status_code == 200, response.json()
    return sorted(record["title"] for record in response.json()["records"])


def test_search_answers_a_read_key(api_for, tenant, teams):
    body = {"query": "apple", "filter": RED, "mode": "keyword"}
    found = api_for(tenant, access="read").post(SEARCH, body).json()
    assert 0 < found["results"][0].pop("score") < 1
    assert found == {
        "results": [
            {
                "text": "🙂 Apples",
                "ordinal": 0,
                "page": None,
                "headings": [],
                "highlights": [{"start": 2, "end": 8, "text": "Apples"}],
                "document": {
                    "id": str(teams.id),
                    "source": "docs",
                    "external_id": "red",
                    "name": "red",
                    "metadata": {"team": "red"},
                },
                "others": [],
            }
        ],
        "mode": "keyword",
        "filter": RED,
        "warnings": [],
    }


def test_a_key_sees_its_tenant_and_scope_alone(api, outsider_api, api_for, tenant, teams):
    scoped = api_for(tenant, scope_sources=["docs"], scope_filter=RED)

    def found(client, **members):
        results = client.post(SEARCH, {"query": "apple", **members}).json()["results"]
        return sorted(result["document"]["name"] for result in results)

    assert found(api) == ["blue", "elsewhere", "red"]
    assert found(outsider_api) == titles(retrieve(outsider_api)) == ["theirs"]
    assert found(scoped) == titles(retrieve(scoped)) == ["red"]
    assert found(scoped, filter={"not": RED}) == []
    for client in (outsider_api, scoped):
        assert client.post(SEARCH, {"query": "apple", "sources": ["other"]}).status_code == 404
        assert retrieve(client, "other").json()["error_code"] == 2001
    assert APIClient().post(SEARCH, {"query": "apple"}).status_code == 401


@pytest.mark.parametrize(
    "members",
    [{"filters": RED}, {"filter": {}}, {"limit": "5"}, {"limit": 101}, {"query": " "}, {"mode": 1}],
)
def test_search_refuses_a_bad_member(api, members):
    response = api.post(SEARCH, {"query": "apple"} | members)
    assert (response.status_code, [response.json()["path"]]) == (400, list(members))


@pytest.mark.parametrize(
    "members", [{"filter_mode": "auto"}, {"filter_mode": "semi_auto", "keys": ["a"]}]
)
def test_a_filter_from_the_question_needs_a_model(api, members):
    response = api.post(SEARCH, {"query": "apple", **members})
    assert response.status_code == 400
    assert "FILTER_MODEL" in response.json()["message"]


def test_dify_gets_records(api, teams):
    setting = {"top_k": 1, "score_threshold": 0, "score_threshold_enabled": False}
    [record] = retrieve(api, retrieval_setting=setting, a_later_member=1).json()["records"]
    assert 0 < record.pop("score") < 1
    assert record == {
        "content": "🙂 Apples",
        "title": "red",
        "metadata": {"team": "red", "document_id": str(teams.id)},
    }


def test_dify_s_settings_and_any_query(api, teams):
    assert titles(retrieve(api, retrieval_setting={"top_k": 500})) == ["blue", "red"]
    assert titles(retrieve(api, retrieval_setting={"score_threshold": 0.99})) == []
    assert titles(retrieve(api, query="")) == []
    assert titles(retrieve(api, query="pear " * 5000)) == ["blue"]


def test_dify_can_register_the_endpoint(api):
    assert api.generic("POST", DIFY).status_code == 200


@pytest.mark.parametrize(
    ("header", "code"), [("", 1001), ("Basic abc", 1001), ("Bearer", 1001), ("Bearer abc", 1002)]
)
def test_dify_is_told_of_a_bad_key(db, header, code):
    response = APIClient().generic("POST", DIFY, HTTP_AUTHORIZATION=header)
    assert (response.status_code, response.json()["error_code"]) == (403, code)
    assert set(response.json()) == {"error_code", "error_msg"}


@pytest.mark.parametrize(
    "members",
    [
        {"query": None},
        {"retrieval_setting": {"top_k": 0}},
        {"metadata_condition": {"conditions": [{"name": "a", "comparison_operator": "like"}]}},
        {"metadata_condition": "team is red"},
    ],
)
def test_dify_is_told_of_a_bad_request(api, source, members):
    response = retrieve(api, **members)
    assert (response.status_code, response.json()["error_code"]) == (400, 400)
    assert response.json()["error_msg"].startswith(tuple(members))


CONDITIONS = [
    ("make", "contains", "yot", "a"),
    ("make", "not contains", "yot", "b"),
    ("make", "start with", "Hon", "b"),
    ("make", "end with", "ota", "a"),
    ("make", "is", "Toyota", "a"),
    ("make", "is not", "Toyota", "b"),
    ("make", "empty", None, "c"),
    ("make", "not empty", None, "ab"),
    ("make", "in", "Toyota, Honda", "ab"),
    ("make", "not in", ["Honda"], "a"),
    ("year", "=", 2020, "a"),
    ("year", "≠", 2020, "b"),
    ("year", ">", 2020, "b"),
    ("year", "<", 2024, "a"),
    ("year", "≥", "2020", "ab"),
    ("year", "≤", 2020, "a"),
    ("sold", "before", 1_700_000_000, "a"),
    ("sold", "after", "2023-12-31", "b"),
]


def test_dify_s_eighteen_operators(api, add):
    add("a", "apple", make="Toyota", year=2020, sold="2021-05-01")
    add("b", "apple", make="Honda", year=2024, sold="2024-05-01")
    add("c", "apple")

    def found(logic, *chosen):
        conditions = [{"name": n, "comparison_operator": o, "value": v} for n, o, v, _ in chosen]
        condition = {"logical_operator": logic, "conditions": conditions or None}
        return "".join(titles(retrieve(api, metadata_condition=condition)))

    assert len({operator for _, operator, _, _ in CONDITIONS}) == 18
    assert [found("and", each) for each in CONDITIONS] == [each[3] for each in CONDITIONS]
    assert (found("or", *CONDITIONS[:2]), found("and", *CONDITIONS[:2])) == ("ab", "")
    assert found("or") == "abc"
