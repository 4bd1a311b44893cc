"""Checks declared fields as they are sent, and gives them the form in `Source.fields`."""

from collections.abc import Mapping
from typing import Any

from sluice.ingestion.cleaning import clean
from sluice.ingestion.errors import Invalid
from sluice.metadata.values.dates import DATE_ORDERS
from sluice.metadata.values.fields import MAX_KEY, TYPES, field_of, fold_key
from sluice.metadata.values.reading import convert, is_blank, parents_of

Declaration = dict[str, Any]
MEMBERS = ("key", "type", "description", "values", "required", "separators", "date_order")
MAX_FIELDS = 10_000
MAX_DESCRIPTION = 2000
MAX_VALUES = 10_000
MAX_SEPARATORS = 20


def read_declarations(sent: Any) -> list[Declaration]:
    if not isinstance(sent, list | tuple) or len(sent) > MAX_FIELDS:
        raise fault("fields", f"Expected a list of {MAX_FIELDS:,} fields at most.")
    return without_overlap({f"fields[{at}]": each for at, each in enumerate(sent)})


def without_overlap(by_path: Mapping[str, Any]) -> list[Declaration]:
    read = {path: _read(clean(sent), path) for path, sent in by_path.items()}
    paths: dict[str, str] = {}
    for path, declaration in read.items():
        if paths.setdefault(fold_key(declaration["key"]), path) != path:
            raise fault(path, f"{declaration['key']!r} is declared twice.")
    for key, path in paths.items():
        for parent in paths.keys() & parents_of(key):
            raise fault(path, f"{parent!r} is declared as a value, so nothing nests in it.")
    return list(read.values())


def fault(path: str, message: str) -> Invalid:
    return Invalid(f"{path}: {message}", code="invalid_schema", path=path)


def _read(sent: Any, path: str) -> Declaration:
    if not isinstance(sent, Mapping):
        raise fault(path, "Expected an object with 'key' and 'type'.")

    def require(member: str, fits: object, expected: str) -> None:
        if not fits:
            raise fault(f"{path}.{member[:100]}", expected)

    for member in sent:
        require(str(member), member in MEMBERS, f"Unknown member. Known: {', '.join(MEMBERS)}.")
    given = {member: sent[member] for member in MEMBERS if sent.get(member) is not None}
    key, kind, description = given.get("key"), given.get("type"), given.get("description", "")
    require("key", _is_text(key, MAX_KEY) and fold_key(key), f"Expected 1 to {MAX_KEY} characters.")
    require("key", fold_key(key)[0] != "$", "Keys that start with '$' are reserved.")
    require("type", kind in TYPES, f"Expected one of {', '.join(TYPES)}.")
    too_long = f"Expected text of {MAX_DESCRIPTION:,} characters at most."
    require("description", _is_text(description, MAX_DESCRIPTION), too_long)
    require("required", isinstance(given.get("required", False), bool), "Expected true or false.")
    if "date_order" in given:
        fits = kind == "date" and given["date_order"] in DATE_ORDERS
        require("date_order", fits, "A date may have the order 'dmy' or 'mdy'.")
    if "separators" in given:
        marks = given["separators"]
        fits = _is_list(marks, MAX_SEPARATORS) and all(_is_text(m, 20) and m for m in marks)
        expected = f"A list may have 1 to {MAX_SEPARATORS} separators, each a short text."
        require("separators", kind == "list" and fits, expected)
    if "values" in given:
        expected = f"Expected a list of 1 to {MAX_VALUES:,} allowed values."
        require("values", _is_list(given["values"], MAX_VALUES), expected)
        field = field_of(given | {"type": "text"} if kind == "list" else given)
        for at, value in enumerate(given["values"]):
            fits = isinstance(value, str | int | float) and not is_blank(value)
            require(f"values[{at}]", fits and convert(value, field), f"Expected a {field.type}.")
    return {member: value for member, value in given.items() if value}


def _is_text(value: Any, most: int) -> bool:
    return isinstance(value, str) and len(value) <= most


def _is_list(value: Any, most: int) -> bool:
    return isinstance(value, list) and 0 < len(value) <= most
