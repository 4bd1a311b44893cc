"""Turns what a database driver returns into values and models, a column at a time."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar
from uuid import UUID, SafeUUID

import orjson
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
Column = Sequence[Any]
Converter = Callable[[Column], Column]

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_PAST_64_BITS = b"0" * 19
_UNKNOWN = SafeUUID.unknown


def reading(field: Any, db: BaseDatabaseWrapper) -> tuple[str, Converter | None]:
    """How to select a field's column, as a template, and how to convert what comes back."""
    kind = getattr(field, "target_field", field).get_internal_type()
    if kind == "JSONField":
        return "{}", _read_all_json
    if db.vendor != "sqlite":
        return "{}", None
    # As an expression, a column escapes the driver's slower conversion.
    if kind == "DateTimeField" and (zone := db.timezone) is not UTC:
        return "+{}", _each(lambda text: datetime.fromisoformat(text).replace(tzinfo=zone))
    if kind == "DateTimeField":
        return "{} || 'Z'", _each(datetime.fromisoformat)
    return "+{}", {"UUIDField": _each(_uuid), "BooleanField": _each(bool)}.get(kind)


def instances(model: type[M], alias: str, rows: Iterable[dict[str, Any]]) -> list[M]:
    """As unpickling makes them: the constructor takes ten times as long."""
    made = []
    for values in rows:
        state = values["_state"] = ModelState()
        state.adding, state.db = False, alias
        made.append(row := model.__new__(model))
        row.__dict__ = values
    return made


def read_json(text: str) -> Any:
    raw = text.encode()
    if _PAST_64_BITS in raw.translate(_DIGITS_AS_ZEROS):  # which orjson would round
        return json.loads(text)
    return orjson.loads(raw)


def _each(convert: Callable[[Any], Any]) -> Converter:
    return lambda column: [None if value is None else convert(value) for value in column]


def _read_all_json(column: Column) -> Column:
    values: Column = read_json(f"[{','.join([text or 'null' for text in column])}]")
    return values


def _uuid(digits: str) -> UUID:
    """As unpickling makes one, without the constructor's checks."""
    made = object.__new__(UUID)
    object.__setattr__(made, "int", int(digits, 16))
    object.__setattr__(made, "is_safe", _UNKNOWN)
    return made
