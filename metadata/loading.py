"""Reads rows in plain SQL. In the ORM, a page of 20 costs more than all the rest of a filter."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any, TypeVar
from uuid import UUID, SafeUUID

import orjson
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

from sluice.ingestion.models import Document, IndexingStatus, Tenant
from sluice.ingestion.rows import connection

M = TypeVar("M", bound=models.Model)
Converter = Callable[[Sequence[Any]], Sequence[Any]]
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_PAST_64_BITS = b"0" * 19
_UNKNOWN = SafeUUID.unknown


def select(sql: str, *parameters: Any, db: BaseDatabaseWrapper | None = None) -> list[Any]:
    with (db or connection()).cursor() as cursor:
        cursor.execute(sql, parameters)
        rows: list[Any] = cursor.fetchall()
        return rows


def table(model: type[models.Model]) -> str:
    return f'"{model._meta.db_table}"'


def read_json(text: str) -> Any:
    raw = text.encode()
    if _PAST_64_BITS in raw.translate(_DIGITS_AS_ZEROS):  # which orjson would round
        return json.loads(text)
    return orjson.loads(raw)


def load_documents(
    tenant: Tenant, numbers: Sequence[int], only: tuple[str, ...] = ()
) -> list[Document]:
    """Those that exist, in any order. Fields that `only` leaves out are deferred."""
    if not numbers:
        return []
    db = connection()
    where = f"tenant_id = %s AND number {_among(db)}"
    return _load(db, Document, only, where, tenant.pk, _listed(db, numbers))


def with_statuses(tenant: Tenant, documents: Sequence[Document]) -> list[Document]:
    """Loads each one's `status`, and leaves out any that has just been deleted."""
    if not documents:
        return []
    db = connection()
    chosen = f"SELECT id FROM {table(Document)} WHERE tenant_id = %s AND number {_among(db)}"
    numbers = _listed(db, [document.number for document in documents])
    statuses = _load(db, IndexingStatus, (), f"document_id IN ({chosen})", tenant.pk, numbers)
    by_id = {status.document_id: status for status in statuses}
    found = [document for document in documents if document.id in by_id]
    for document in found:
        status = document._state.fields_cache["status"] = by_id[document.id]
        status._state.fields_cache["document"] = document
    return found


def instance(model: type[M], alias: str, values: dict[str, Any]) -> M:
    """As unpickling makes one: the constructor takes ten times as long."""
    row = model.__new__(model)
    state = values["_state"] = ModelState()
    state.adding, state.db = False, alias
    row.__dict__ = values
    return row


def _among(db: BaseDatabaseWrapper) -> str:
    # One parameter however many numbers there are, so that the statement is prepared once.
    return "IN (SELECT value FROM json_each(%s))" if db.vendor == "sqlite" else "= ANY(%s::int[])"


def _listed(db: BaseDatabaseWrapper, numbers: Sequence[int]) -> str:
    text = ",".join(map(str, numbers))
    return f"[{text}]" if db.vendor == "sqlite" else f"{{{text}}}"


def _load(
    db: BaseDatabaseWrapper, model: type[M], only: tuple[str, ...], where: str, *parameters: Any
) -> list[M]:
    sql, names, converters = _reader(model, only, db.vendor, db.timezone)
    if not (rows := select(f"{sql} WHERE {where}", *parameters, db=db)):
        return []
    # A column at a time, so that the loops run in C
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for at, convert in converters:
        columns[at] = convert(columns[at])
    alias = db.alias
    return [instance(model, alias, dict(zip(names, row))) for row in zip(*columns)]  # noqa: B905


@cache
def _reader(
    model: type[models.Model], only: tuple[str, ...], vendor: str, zone: tzinfo | None
) -> tuple[str, list[str], list[tuple[int, Converter]]]:
    # By type of field, its expression and its conversion
    kinds: dict[str, tuple[str, Converter]] = {"JSONField": ("{}", _read_all_json)}
    if vendor == "sqlite":
        kinds["UUIDField"] = "{}", _each(_uuid)
        kinds["BooleanField"] = "{}", _each(bool)
        kinds["DateTimeField"] = "{} || 'Z'", _each(datetime.fromisoformat)
        if zone is not UTC:
            moment = _each(lambda text: datetime.fromisoformat(text).replace(tzinfo=zone))
            kinds["DateTimeField"] = "{}", moment
    columns: list[str] = []
    names, converters = [], []
    for field in model._meta.concrete_fields:
        if only and field.attname not in only:
            continue
        # As an expression, a column escapes the driver's slower conversion.
        column = f'+"{field.column}"' if vendor == "sqlite" else f'"{field.column}"'
        if kind := kinds.get(getattr(field, "target_field", field).get_internal_type()):
            column = kind[0].format(column)
            converters.append((len(columns), kind[1]))
        columns.append(column)
        names.append(field.attname)
    return f"SELECT {', '.join(columns)} FROM {table(model)}", names, converters


def _each(convert: Callable[[Any], Any]) -> Converter:
    return lambda column: [None if value is None else convert(value) for value in column]


def _read_all_json(column: Sequence[str]) -> list[Any]:
    values: list[Any] = read_json(f"[{','.join(column)}]")
    return values


def _uuid(digits: str) -> UUID:
    """As unpickling makes one, without the constructor's checks."""
    made = object.__new__(UUID)
    object.__setattr__(made, "int", int(digits, 16))
    object.__setattr__(made, "is_safe", _UNKNOWN)
    return made
