"""A filter, as the OpenAPI description shows it. `filters.parsing` is what checks one."""

from typing import Any

from sluice.ingestion.api.strict import ObjectField
from sluice.metadata.filters.parsing import OPERATORS

_FILTER = {"$ref": "#/components/schemas/MetadataFilter"}
_OPERATOR = {
    "anyOf": [
        {"type": "string", "enum": list(OPERATORS)},
        {"type": "string", "description": "Another spelling, such as `is` or `after`."},
    ]
}
_SCALAR = {"type": ["string", "number", "boolean"]}
_VALUE = {
    "description": "A list for `in` and `not in`; none for `empty` and `not empty`.",
    "anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}, {"type": "null"}],
}
_LOGIC = {"type": ["string", "null"], "examples": ["and", "or"]}


def _shape(title: str, members: dict[str, Any], *required: str) -> dict[str, Any]:
    closed = {"title": title, "type": "object", "additionalProperties": False}
    return closed | {"properties": members, "required": list(required), "minProperties": 1}


_THEIR_CONDITION = _shape(
    "Their condition",
    {"name": {"type": ["string", "array"]}, "comparison_operator": _OPERATOR, "value": {}},
    "name",
    "comparison_operator",
)


class FilterField(ObjectField):
    component = "MetadataFilter"
    schema = {
        "examples": [{"and": [{"key": "year", "op": ">=", "value": 2020}]}],
        "anyOf": [
            _shape(
                "Condition",
                {"key": {"type": "string"}, "op": _OPERATOR, "value": _VALUE},
                "key",
                "op",
            ),
            _shape("And", {"and": {"type": "array", "items": _FILTER}}, "and"),
            _shape("Or", {"or": {"type": "array", "items": _FILTER}}, "or"),
            _shape("Not", {"not": _FILTER}, "not"),
            _shape(
                "Dify's and RAGFlow's",
                {
                    "logical_operator": _LOGIC,
                    "logic": _LOGIC,
                    "conditions": {"type": ["array", "null"], "items": _THEIR_CONDITION},
                },
            ),
        ],
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, allow_null=True, **options)
