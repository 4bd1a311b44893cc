"""Converts declared fields to and from JSON Schema."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from sluice.ingestion.conf import conf
from sluice.metadata.schemas.declarations import MAX_FIELDS, Declaration, fault, without_overlap

DIALECT = "https://json-schema.org/draft/2020-12/schema"
# What JSON Schema has no word for
_OWN = {"type": "x-sluice-type", "separators": "x-separators", "date_order": "x-date-order"}
_TYPES = {"string": "text", "number": "number", "integer": "number", "boolean": "boolean"}
_UNDERSTOOD = {
    *("type", "description", "enum", "const", "format", "items", "properties", "required"),
    # These say nothing that a write could break: undeclared keys are always allowed.
    *("$schema", "$id", "$comment", "$defs", "definitions", "title", "examples", "default"),
    *("deprecated", "readOnly", "writeOnly", "additionalProperties", "uniqueItems"),
}


def to_json_schema(declarations: Sequence[Declaration]) -> dict[str, Any]:
    schema = {
        "$schema": DIALECT,
        "type": "object",
        "properties": {each["key"]: _property(each) for each in declarations},
    }
    required = [each["key"] for each in declarations if each.get("required")]
    return schema | {"required": required} if required else schema


def from_json_schema(schema: Any) -> list[Declaration]:
    """A constraint that would not be enforced is refused."""
    top = _resolve(schema, schema, "schema")
    if top.get("type", "object") != "object" or "properties" not in top:
        raise fault("schema", "Expected 'fields', or a JSON Schema of an object with 'properties'.")
    found = dict(islice(_members(schema, top, "", "", True), MAX_FIELDS + 1))
    if len(found) > MAX_FIELDS:
        raise fault("properties", f"A source declares {MAX_FIELDS:,} fields at most.")
    return without_overlap(found)


def _property(declaration: Declaration) -> dict[str, Any]:
    kind = declaration["type"]
    value: dict[str, Any] = {"type": kind if kind in ("number", "boolean") else "string"}
    if kind == "date":
        value["format"] = "date"
    if "values" in declaration:
        value["enum"] = declaration["values"]
    described = {"type": "array", "items": value} if kind == "list" else value
    names = {"description": "description"} | _OWN
    return described | {names[each]: declaration[each] for each in names if each in declaration}


def _members(
    root: Mapping[str, Any], schema: Mapping[str, Any], prefix: str, path: str, needed: bool
) -> Iterator[tuple[str, Declaration]]:
    properties, required = schema.get("properties"), schema.get("required", [])
    if not isinstance(properties, Mapping) or (prefix and not properties):
        raise fault(f"{path}properties", "Expected an object that names the keys.")
    if not isinstance(required, list) or not all(
        isinstance(name, str) and name in properties for name in required
    ):
        raise fault(f"{path}required", "Expected a list of keys that are among the properties.")
    if path.count("properties.") > conf().MAX_METADATA_DEPTH:
        raise fault(path[:100], "The schema nests too deep, or refers to itself.")
    wanted = set(required) if needed else set()
    for name, sent in properties.items():
        place, key = f"{path}properties.{name}", f"{prefix}{name}"
        outer = _resolve(root, sent, place)
        is_list = outer.get("type") == "array"
        inner = _resolve(root, outer.get("items", {}), f"{place}.items") if is_list else outer
        if inner.get("type") == "object" or "properties" in inner:
            yield from _members(root, inner, f"{key}.", f"{place}.", name in wanted and not is_list)
        else:
            merged = {**outer, **inner, "type": inner.get("type")}
            yield place, _declaration(merged, is_list) | {"key": key, "required": name in wanted}


def _declaration(schema: Mapping[str, Any], is_list: bool) -> Declaration:
    kind = _TYPES.get(str(schema["type"] or "string"))
    if kind == "text" and schema.get("format") in ("date", "date-time"):
        kind = "date"
    elif kind == "text" and is_list:
        kind = "list"
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(values, list):
        values = [value for value in values if value is not None]
    found = {"type": kind, "description": schema.get("description"), "values": values}
    return found | {member: schema[name] for member, name in _OWN.items() if name in schema}


def _resolve(root: Mapping[str, Any], sent: Any, path: str) -> dict[str, Any]:
    """Follows references within the schema, and leaves out null, which every key may hold."""
    if not isinstance(sent, Mapping):
        raise fault(path, "Expected a JSON Schema, as an object.")
    schema = dict(sent)
    for _ in range(10):
        if "$ref" in schema:
            target: Any = root
            for step in str(schema.pop("$ref")).removeprefix("#/").split("/"):
                target = target.get(step) if isinstance(target, Mapping) else None
        elif word := next((word for word in ("anyOf", "oneOf", "allOf") if word in schema), None):
            choices = _not_null(schema.pop(word), {"type": "null"})
            target = choices[0] if len(choices) == 1 else None
        else:
            break
        if not isinstance(target, Mapping):
            raise fault(path, "A field has one type, which a '$ref' can name within this schema.")
        schema = {**target, **schema}
    if "type" in schema:
        if len(types := _not_null(schema["type"], "null")) != 1:
            raise fault(f"{path}.type", "A field has one type.")
        schema["type"] = types[0]
    for word in schema:
        if word not in _UNDERSTOOD and not str(word).startswith("x-"):
            raise fault(f"{path}.{str(word)[:100]}", "Sluice doesn't enforce this. Leave it out.")
    return schema


def _not_null(choices: Any, null: Any) -> list[Any]:
    return [each for each in (choices if isinstance(choices, list) else [choices]) if each != null]
