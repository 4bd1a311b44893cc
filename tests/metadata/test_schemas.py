import pytest

import sluice
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import State
from sluice.metadata import schemas
from tests.metadata.shelves import where

FIELDS = [
    {"key": "Owner", "type": "keyword", "description": "Who may read it", "required": True},
    {"key": "state", "type": "text", "values": ["Open", "Closed"]},
    {"key": "tags", "type": "list", "values": ["a", "b"], "separators": ["+"]},
    {"key": "size.cm", "type": "number"},
    {"key": "day", "type": "date", "date_order": "dmy"},
    {"key": "ok", "type": "boolean"},
]


def test_what_fits_is_stored_as_sent(shelf):
    sent = {
        "owner": "k",
        "state": "OPEN",
        "tags": "a + B",
        "size": {"cm": "2.50"},
        "day": "3/4/2024",
    }
    shelf.declare(*FIELDS)
    assert shelf.put(a=sent).metadata("a") == sent
    assert shelf.facet("size.cm") == [(2.5, 1)]


@pytest.mark.parametrize(
    ("metadata", "key"),
    [
        ({"owner": " "}, "Owner"),
        ({"owner": {"id": 1}}, "Owner"),
        ({"state": "shut"}, "state"),
        ({"tags": "a+c"}, "tags"),
        ({"size": {"cm": [1, "tall"]}}, "size.cm"),
        ({"size.cm": True}, "size.cm"),
        ({"day": "13/13/2024"}, "day"),
        ({"OK": 1}, "ok"),
        ({" $id": 1}, " $id"),
    ],
)
def test_every_write_that_breaks_a_declaration_is_refused(shelf, metadata, key):
    shelf.declare(*FIELDS)
    document = shelf.put(a={"owner": "k"}).documents["a"]
    writes = [
        lambda: shelf.put(b={"owner": "k"} | metadata),
        lambda: shelf.put(a={"owner": "k"} | metadata),
        lambda: sluice.update_metadata(shelf.tenant, document, metadata),
        lambda: sluice.update_documents(shelf.tenant, all=True, set=metadata),
    ]
    for write in writes:
        with pytest.raises(Invalid) as refusal:
            write()
        assert refusal.value.path.endswith(f".{key}")
    assert (shelf.names(), shelf.metadata("a")) == (["a"], {"owner": "k"})


def test_front_matter_cannot_break_a_declaration(shelf):
    shelf.declare(year="number")
    text = b"---\nyear: soon\n---\nWords"
    stored = sluice.submit(shelf.tenant, shelf.source, name="a.md", file=text, inline=True)
    document = sluice.get_document(shelf.tenant, stored)
    assert (document.status.state, document.metadata) == (State.COMPLETED, {})


def test_a_key_has_a_greatest_length(shelf):
    shelf.put(a={"k" * 1024: 1, "k" * 1000: [{"k" * 23: 1}]})
    assert shelf.names(where("k" * 1024, "=", 1)) == ["a"]
    with pytest.raises(Invalid, match="1,024 characters"):
        shelf.put(b={"k" * 1000: [{"k" * 24: 1}]})


def test_a_new_declaration_reports_what_does_not_fit_and_destroys_nothing(shelf):
    shelf.put(good={"n": "1"}, **{f"bad{at}": {"n": "many"} for at in range(101)})
    changed = shelf.declare(n="number")
    assert (changed.misfit_count, len(changed.misfits)) == (101, 100)
    assert changed.misfits[0] == {
        "document": str(shelf.documents["bad0"].id),
        "key": "n",
        "message": "Expected a number, not 'many'.",
    }
    assert shelf.metadata("bad0") == {"n": "many"}
    assert sluice.summarize(shelf.tenant)["keys"][0]["types"] == {"text": 101, "number": 1}


def test_a_document_written_while_the_others_are_surveyed_is_read_again(shelf, monkeypatch):
    shelf.put(a={})
    writing = schemas.writing

    def after_another_write(tenant):
        assert shelf.put(late={"code": "AB"}).names(where("code", "=", "ab")) == ["late"]
        return writing(tenant)

    monkeypatch.setattr(schemas, "writing", after_another_write)
    shelf.declare(code="keyword")
    assert shelf.names(where("code", "=", "ab")) == []


def test_fields_survive_the_way_through_json_schema(shelf):
    written = shelf.declare(*FIELDS).json_schema
    shelf.declare()
    assert sluice.set_schema(shelf.tenant, "docs", written).fields == FIELDS
    assert sluice.get_schema(shelf.tenant, "docs").fields == FIELDS


def test_another_tools_json_schema_is_read(shelf):
    schema = {
        "$defs": {"Kind": {"enum": ["memo", "plan"], "title": "Kind", "type": "string"}},
        "type": "object",
        "additionalProperties": False,
        "required": ["kind", "client"],
        "properties": {
            "kind": {"$ref": "#/$defs/Kind", "description": "What it is"},
            "pages": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None},
            "at": {"type": ["string", "null"], "format": "date-time"},
            "by": {"type": "array", "items": {"type": "string"}, "description": "Authors"},
            "client": {"properties": {"vip": {"type": "boolean"}}, "required": ["vip"]},
        },
    }
    assert sluice.set_schema(shelf.tenant, "docs", schema).fields == [
        {
            "key": "kind",
            "type": "text",
            "description": "What it is",
            "values": ["memo", "plan"],
            "required": True,
        },
        {"key": "pages", "type": "number"},
        {"key": "at", "type": "date"},
        {"key": "by", "type": "list", "description": "Authors"},
        {"key": "client.vip", "type": "boolean", "required": True},
    ]


def one(**members):
    return {"fields": [{"key": "a", "type": "text"} | members]}


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        ({}, "schema"),
        ({"feilds": []}, "schema.feilds"),
        ({"fields": None}, "fields"),
        (one(key="$a"), "fields[0].key"),
        (one(type="string"), "fields[0].type"),
        (one(requierd=True), "fields[0].requierd"),
        (one(date_order="dmy"), "fields[0].date_order"),
        (one(type="list", separators=[""]), "fields[0].separators"),
        (one(type="number", values=[1, "x"]), "fields[0].values[1]"),
        (one(values=[]), "fields[0].values"),
        ({"fields": one()["fields"] + one(key="A")["fields"]}, "fields[1]"),
        ({"fields": one()["fields"] + one(key="a.b")["fields"]}, "fields[1]"),
        ({"properties": {"a": {"pattern": "x"}}}, "properties.a.pattern"),
        ({"properties": {"a": {"type": ["string", "number"]}}}, "properties.a.type"),
        ({"properties": {"a": {"$ref": "#/properties/a"}}}, "properties.a.$ref"),
        ({"properties": {}, "required": ["a"]}, "required"),
    ],
)
def test_a_bad_schema_is_refused_with_its_path(shelf, schema, path):
    with pytest.raises(Invalid) as refusal:
        sluice.set_schema(shelf.tenant, "docs", schema)
    assert refusal.value.path == path
