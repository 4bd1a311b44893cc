import csv
import json
from io import StringIO

import pytest
from asgiref.sync import async_to_sync

from sluice.ingestion.submission import Item, submit, submit_many
from sluice.ingestion.tenants import create_key
from sluice.metadata.export import export_documents

EXPORT = "/api/v1/documents/export"


@pytest.fixture
def numbered(tenant, source, monkeypatch):
    monkeypatch.setattr("sluice.metadata.export.MAX_LIMIT", 3)
    items = [Item(name=f"d{n}", text="Text", metadata={"n": n}) for n in range(10)]
    submit_many(tenant, source, items)


def exported(api, **body):
    response = api.post(EXPORT, body, format="json")
    assert response.status_code == 200
    assert response.streaming
    return response.getvalue().decode("utf-8-sig")


def names(api, **body):
    return [json.loads(line)["name"] for line in exported(api, **body).splitlines()]


def table(api):
    return list(csv.DictReader(StringIO(exported(api, format="csv"), newline="")))


def test_every_page_of_a_filters_result_is_exported_in_order(api, numbered):
    found = names(api, filter={"key": "n", "op": ">=", "value": 2}, order_by="-n")
    assert found == [f"d{n}" for n in range(9, 1, -1)]


def test_an_export_stays_inside_the_tenant_and_the_scope(api_for, tenant, outsider_api, numbered):
    wanted = ["d0", "d2", "d4", "d6", "d9"]
    scope = {"key": "$name", "op": "in", "value": wanted}
    assert names(api_for(tenant, access="read", scope_filter=scope)) == wanted
    assert names(api_for(tenant, scope_sources=[])) == names(outsider_api) == []


def test_csv_has_a_column_for_a_key_that_comes_late(api, tenant, source, numbered):
    metadata = {"n": -1.5, "tags": ["a", "é"], "ok": False, "note": 'two\n"lines"'}
    submit(tenant, source, name="last", text="Text", metadata=metadata)
    first, *_, last = table(api)
    assert (first["n"], first["tags"], first["$source"]) == ("0", "", "docs")
    assert [last[key] for key in metadata] == ["-1.5", '["a", "é"]', "false", 'two\n"lines"']


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_page_takes_a_few_queries(tenant, source, format, django_assert_max_num_queries):
    submit_many(tenant, source, [Item(name=str(n), text="Text") for n in range(100)])
    export = export_documents(tenant, format=format)
    with django_assert_max_num_queries(10):
        assert "".join(export).count("\n") >= 100


def test_keys_past_the_last_column_are_kept(api, tenant, source, numbered, monkeypatch):
    monkeypatch.setattr("sluice.metadata.export.MAX_KEY_COLUMNS", 1)
    submit(tenant, source, name="last", text="Text", metadata={"late": 1})
    assert [row["$metadata"] for row in table(api)] == [""] * 10 + ['{"late": 1}']


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ["=1+1", "+1+1", "-1+1", "@SUM(1)", " =1+1", "＝1+1"]),
        ("\t=1+1", "'\t'=1+1"),
        ("a;=1+1", "a;'=1+1"),
        ("a-b = c; d", "a-b = c; d"),
    ],
)
def test_no_cell_is_a_formula(api, tenant, source, text, cell):
    submit(tenant, source, name="=name", text="Text", metadata={"=key": text})
    [row] = table(api)
    assert (row["$name"], row["'=key"]) == ("'=name", cell)


@pytest.mark.parametrize("body", [{"filter": {}}, {"filtr": {}}, {"format": "xml"}])
def test_a_faulty_request_is_refused_before_any_text(api, body):
    assert api.post(EXPORT, body, format="json").status_code == 400


def test_a_misspelt_key_brings_a_warning(api, tenant, numbered):
    typo = {"key": "ñ", "op": "=", "value": 1}
    assert "'ñ'" in export_documents(tenant, typo).warnings[0]
    assert "'ñ'" in json.loads(api.post(EXPORT, {"filter": typo}, format="json")["Sluice-Warning"])


def test_it_streams_under_asgi(async_client, tenant, numbered):
    headers = {"Authorization": f"Bearer {create_key(tenant)[1]}"}

    async def pieces():
        response = await async_client.post(EXPORT, {}, "application/json", headers=headers)
        return [piece.count(b"\n") async for piece in response.streaming_content]

    assert async_to_sync(pieces)() == [3, 3, 3, 1]
