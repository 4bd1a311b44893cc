"""The shape that the model must answer in, as a JSON Schema and as a check.

An `and` of `or`s can say anything, since every operator has its complement, and it needs no
recursive schema, which some servers refuse.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sluice.ingestion.errors import Invalid

WITH_ONE_VALUE = (
    *("=", "!=", ">", ">=", "<", "<="),
    *("contains", "not contains", "starts with", "ends with"),
)
WITH_A_LIST = ("in", "not in")
WITH_NO_VALUE = ("empty", "not empty")
OPERATORS = WITH_ONE_VALUE + WITH_A_LIST + WITH_NO_VALUE
MAX_ITEMS = 20

Allowed = Mapping[str, Sequence[str]]  # the operators for each key


def reply_schema(allowed: Allowed) -> dict[str, Any]:
    keys_by_operators: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for key, operators in allowed.items():
        keys_by_operators[tuple(operators)].append(key)
    value = {"anyOf": [{"type": name} for name in ("string", "number", "boolean")]}
    forms: dict[tuple[str, ...], dict[str, Any]] = {
        WITH_ONE_VALUE: {"value": value},
        WITH_A_LIST: {"value": _list(value, 1)},
        WITH_NO_VALUE: {},
    }
    conditions = [
        _object({"key": _one_of(keys), "op": _one_of(fitting)} | rest)
        for operators, keys in keys_by_operators.items()
        for form, rest in forms.items()
        if (fitting := [operator for operator in operators if operator in form])
    ]
    return _object({"and": _list(_object({"or": _list({"anyOf": conditions}, 1)}), 0)})


def read_reply(text: str, allowed: Allowed) -> dict[str, Any] | None:
    """The filter, without needless nesting. A server may ignore the schema, so check it again."""
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid("The reply is not JSON, or was cut short.") from error
    groups = [
        _joined("or", [_condition(item, allowed) for item in _items(group, "or", 1)])
        for group in _items(reply, "and", 0)
    ]
    return _joined("and", groups) if groups else None


def _items(node: object, word: str, least: int) -> list[Any]:
    if isinstance(node, dict) and node.keys() == {word}:
        items = node[word]
        if isinstance(items, list) and least <= len(items) <= MAX_ITEMS:
            return items
    raise Invalid(f'Expected {{"{word}": [...]}} with {least} to {MAX_ITEMS} items.')


def _condition(item: object, allowed: Allowed) -> dict[str, Any]:
    if not isinstance(item, dict) or not isinstance(key := item.get("key"), str):
        raise Invalid('A condition is an object with "key", "op" and "value".')
    if key not in allowed:
        raise Invalid(f"The key {key[:100]!r} is not one of the fields.")
    if item.get("op") not in allowed[key]:
        raise Invalid(f"The operator for {key!r} must be one of: {', '.join(allowed[key])}.")
    return item


def _joined(word: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return parts[0] if len(parts) == 1 else {word: parts}


def _one_of(choices: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def _list(items: Mapping[str, Any], least: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": MAX_ITEMS}


def _object(members: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": members,
        "required": list(members),
        "additionalProperties": False,
    }
