import pytest

from tests.metadata.shelves import Shelf, where

KIM = where("owner", "=", "kim")


def post(client, action, **body):
    return client.post(f"/api/v1/documents/{action}", body)


@pytest.fixture
def shelf(shelf, outsider):
    Shelf(outsider).put(theirs={"owner": "kim", "year": 2020, "foreign": 1})
    shelf.declare(owner="keyword")
    return shelf.put(
        mine={"owner": "kim", "year": 2020, "tags": "red, blue"},
        hidden={"owner": "lee", "year": 2021, "tags": ["red"], "secret": "plan"},
    )


@pytest.fixture
def scoped(api_for, shelf):
    return api_for(shelf.tenant, scope_filter=KIM)


def test_a_filter_answers_with_documents_as_the_rest_of_the_api_shows_them(api, shelf):
    first = post(api, "filter", order_by="-year", limit=1, facets=["tags"]).json()
    assert first["count"] == 2
    assert first["facets"] == {
        "tags": [{"value": "red", "count": 2}, {"value": "blue", "count": 1}]
    }
    assert first["results"] == [api.get(f"/api/v1/documents/{shelf.documents['hidden'].id}").json()]
    second = post(api, "filter", order_by="-year", limit=1, cursor=first["next"]).json()
    assert [each["name"] for each in second["results"]] == ["mine"]
    assert (second["next"], second["warnings"]) == (None, [])


@pytest.mark.parametrize(
    ("action", "body", "path"),
    [
        ("filter", {"filtre": KIM}, "filtre"),
        ("filter", {"filter": {}}, "filter"),
        ("filter", {"filter": {"or": [KIM, where("x", "~", 1)]}}, "filter.or[1].op"),
        ("filter", {"limit": 1001}, "limit"),
        ("filter", {"cursor": "nonsense"}, "cursor"),
        ("filter", {"order_by": "$nope"}, "order_by"),
        ("filter", {"facets": [" "]}, "facets[0]"),
        ("update", {"set": {"a": 1}}, "filter"),
        ("update", {"filter": KIM, "set": {"$name": "x"}}, "set.$name"),
        ("delete", {}, "filter"),
        ("delete", {"filter": {"conditions": []}}, "filter"),
        ("delete", {"filter": where("ownre", "!=", "kim")}, "filter"),
        ("delete", {"filter": KIM, "dryrun": True}, "dryrun"),
    ],
)
def test_a_bad_request_is_refused_with_its_path(api, shelf, action, body, path):
    response = post(api, action, **body)
    assert (response.status_code, response.json()["path"]) == (400, path)
    assert shelf.names() == ["mine", "hidden"]


def test_a_read_key_filters_but_changes_nothing(api_for, shelf):
    reader = api_for(shelf.tenant, access="read")
    assert post(reader, "filter").json()["count"] == 2
    assert post(reader, "update", all=True, set={"a": 1}).status_code == 403
    assert post(reader, "delete", all=True).status_code == 403
    assert reader.put("/api/v1/sources/docs/schema", {"fields": []}).status_code == 403


def test_an_outsider_reaches_only_their_own(outsider_api, shelf):
    Shelf(shelf.tenant, "private")
    assert [each["name"] for each in post(outsider_api, "filter").json()["results"]] == ["theirs"]
    assert post(outsider_api, "filter", sources=["private"]).status_code == 404
    assert outsider_api.get("/api/v1/metadata/summary").json()["count"] == 1
    assert outsider_api.get("/api/v1/sources/private/schema").status_code == 404
    assert outsider_api.put("/api/v1/sources/private/schema", {"fields": []}).status_code == 404
    assert post(outsider_api, "update", filter=KIM, set={"year": 1}).json()["changed"] == 1
    assert post(outsider_api, "delete", all=True).json() == {"matched": 1}
    assert shelf.names(where("year", ">", 2000)) == ["mine", "hidden"]


def test_a_scope_confines_results_counts_facets_and_warnings(scoped):
    anything = {"or": [where("secret", "=", "plan"), where("year", ">", 0)]}
    found = post(scoped, "filter", filter=anything, facets=["tags", "owner"]).json()
    assert (found["count"], [each["name"] for each in found["results"]]) == (1, ["mine"])
    assert found["facets"]["owner"] == [{"value": "kim", "count": 1}]
    assert {each["count"] for each in found["facets"]["tags"]} == {1}
    assert found["warnings"] == ["No document has the key 'secret', and no source declares it."]


def test_a_scope_confines_the_summary(scoped):
    summary = scoped.get("/api/v1/metadata/summary").json()
    keys = {each["key"]: each for each in summary["keys"]}
    assert (summary["count"], list(keys)) == (1, ["owner", "tags", "year"])
    assert keys["year"]["max"] == 2020


def test_a_scope_confines_an_update(scoped, shelf):
    done = post(scoped, "update", all=True, add={"tags": "new"}).json()
    assert done == {"matched": 1, "changed": 1}
    assert shelf.names(where("tags", "=", "new")) == ["mine"]


@pytest.mark.parametrize("edit", [{"set": {"OWNER": "lee"}}, {"remove": {"owner": "kim"}}])
def test_an_update_cannot_move_a_document_out_of_the_scope(scoped, shelf, edit):
    assert post(scoped, "update", all=True, **edit).status_code == 403
    assert shelf.metadata("mine")["owner"] == "kim"


def test_a_scope_confines_a_delete(scoped, shelf):
    assert post(scoped, "delete", all=True, dry_run=True).json() == {"matched": 1}
    assert post(scoped, "delete", filter=where("year", ">", 0)).json() == {"matched": 1}
    assert shelf.names() == ["hidden"]


def test_a_scope_reads_only_its_sources_schemas_and_changes_none(api_for, scoped, shelf):
    Shelf(shelf.tenant, "private").put(far={"owner": "kim"})
    narrow = api_for(shelf.tenant, scope_sources=["docs"])
    assert narrow.get("/api/v1/sources/docs/schema").status_code == 200
    assert narrow.get("/api/v1/sources/private/schema").status_code == 404
    assert narrow.get("/api/v1/metadata/summary?source=private").status_code == 404
    assert post(narrow, "filter", sources=["private"]).status_code == 404
    assert post(narrow, "filter").json()["count"] == 2
    for client in (narrow, scoped):
        assert client.put("/api/v1/sources/docs/schema", {"fields": []}).status_code == 403


def test_a_schema_is_tried_put_and_sent_back(api, shelf):
    url = "/api/v1/sources/docs/schema"
    schema = {"type": "object", "properties": {"secret": {"type": "number"}}}
    tried = api.put(f"{url}?dry_run=true", schema).json()
    assert [(each["document"], each["key"]) for each in tried["misfits"]] == [
        (str(shelf.documents["hidden"].id), "secret")
    ]
    assert api.get(url).json()["fields"] == [{"key": "owner", "type": "keyword"}]
    put = api.put(url, schema).json()
    assert put == tried
    put["fields"][0]["type"] = "text"
    assert api.put(url, put).json()["misfit_count"] == 0
    assert api.get(url).json()["json_schema"]["properties"]["secret"]["type"] == "string"


def test_the_summary_takes_sources_and_a_number_of_values(api, shelf):
    Shelf(shelf.tenant, "more").put(other={"year": 1999})
    summary = api.get("/api/v1/metadata/summary?source=docs&values=1").json()
    assert summary["keys"][2] == {
        "key": "year",
        "count": 2,
        "types": {"number": 2},
        "min": 2020,
        "max": 2021,
        "values": [{"value": 2020, "count": 1}],
    }
    assert api.get("/api/v1/metadata/summary").json()["count"] == 3
