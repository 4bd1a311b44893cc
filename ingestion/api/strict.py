"""Serializers that refuse what they don't know."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from django.core.validators import MaxLengthValidator
from django.http import QueryDict
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.settings import api_settings

from sluice.ingestion.errors import Invalid

# DRF would turn 5 into "5", and "no" into False.
_JSON_TYPES: list[tuple[type, tuple[type, ...], str]] = [
    (serializers.BooleanField, (bool,), "true or false"),
    (serializers.IntegerField, (int, float), "a whole number"),
    (serializers.FloatField, (int, float), "a number"),
    (serializers.CharField, (str,), "text"),
    (serializers.UUIDField, (str,), "text"),
    (serializers.ListField, (list,), "a list"),
]


class TextField(serializers.CharField):
    """Text as it was sent. CharField trims it, and checks it character by character in Python."""

    def __init__(self, **options: Any) -> None:
        super().__init__(trim_whitespace=False, **options)
        self.validators = [each for each in self.validators if isinstance(each, MaxLengthValidator)]


class ObjectField(serializers.Field[Any, Any, Any, Any]):
    """A JSON object, passed on as it is. A subclass may describe it as a named `component`."""

    component = ""
    schema: dict[str, Any]

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValidationError("Expected an object.")
        return data


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses unknown members, and values of another JSON type."""

    @classmethod
    def read(cls, data: Any, path: str = "") -> dict[str, Any]:
        """The checked members of a body or a query, or `Invalid` with the path of the fault."""
        if data is None:
            raise Invalid("Expected an object, not null.", path=path or None)
        try:
            checked: dict[str, Any] = _shared(cls).run_validation(data)
        except ValidationError as error:
            raise first_fault(error.detail, path) from None
        return checked

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise ValidationError({api_settings.NON_FIELD_ERRORS_KEY: ["Expected an object."]})
        for name, value in data.items():
            if name not in self.fields:
                raise ValidationError({name[:100]: [self._unknown(name[:100])]})
            field = self.fields[name]
            if not isinstance(data, QueryDict):
                _check_type(name, field, value)
            elif value == "" and not getattr(field, "allow_blank", False):
                # DRF would take it for left out, and `?source=` would choose every source.
                raise ValidationError({name: ["This may not be blank."]})
            elif len(data.getlist(name)) > 1 and not isinstance(field, serializers.ListField):
                raise ValidationError({name: ["Give this only once."]})
        return super().to_internal_value(data)

    def _unknown(self, name: str) -> str:
        close = get_close_matches(name.lower(), list(self.fields), n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"Known: {', '.join(self.fields)}."
        return f"Unknown member. {hint}"


@cache
def _shared(serializer: type[StrictSerializer]) -> StrictSerializer:
    """Building the fields costs ten times as much as using them, and checking keeps no state."""
    return serializer()


def _check_type(name: str, field: Any, value: Any) -> None:
    for kind, types, wanted in _JSON_TYPES:
        if isinstance(field, kind) and value is not None and type(value) not in types:
            raise ValidationError({name: [f"Expected {wanted}."]})
    if isinstance(field, serializers.ListField) and value:
        if field.max_length is not None and len(value) > field.max_length:
            raise ValidationError({name: [f"Expected at most {field.max_length:,} items."]})
        for position, item in enumerate(value):
            _check_type(f"{name}[{position}]", field.child, item)


def first_fault(detail: Any, path: str = "") -> Invalid:
    """Turn DRF's nested messages into one error."""
    if not isinstance(detail, dict | list):
        return Invalid(f"{path}: {detail}" if path else str(detail), path=path or None)
    pairs = detail.items() if isinstance(detail, dict) else enumerate(detail)
    step, inner = next((step, inner) for step, inner in pairs if inner)
    if isinstance(step, int):
        path += "" if isinstance(inner, str) else f"[{step}]"
    elif step != api_settings.NON_FIELD_ERRORS_KEY:
        path = f"{path}.{step}" if path else step
    return first_fault(inner, path)
