"""Reads rows in plain SQL. In the ORM, a page of 20 costs more than all the rest of a filter."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

import orjson
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

from sluice.ingestion.models import Document, IndexingStatus, Tenant
from sluice.ingestion.rows import connection

M = TypeVar("M", bound=models.Model)
_PAST_64_BITS = re.compile("[0-9]{19}")


def select(sql: str, *parameters: Any, db: BaseDatabaseWrapper | None = None) -> list[Any]:
    with (db or connection()).cursor() as cursor:
        cursor.execute(sql, parameters)
        rows: list[Any] = cursor.fetchall()
        return rows


def table(model: type[models.Model]) -> str:
    return f'"{model._meta.db_table}"'


def read_json(text: str) -> Any:
    if len(text) > 18 and _PAST_64_BITS.search(text):  # which orjson would round
        return json.loads(text)
    return orjson.loads(text)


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
    found = []
    for row in select(f"{sql} WHERE {where}", *parameters, db=db):
        values = dict(zip(names, row, strict=True))
        for name, convert in converters:
            if (value := values[name]) is not None:
                values[name] = convert(value)
        found.append(instance(model, db.alias, values))
    return found


@cache
def _reader(
    model: type[models.Model], only: tuple[str, ...], vendor: str, zone: tzinfo | None
) -> tuple[str, list[str], list[tuple[str, Callable[[Any], Any]]]]:
    kinds: dict[str, Callable[[Any], Any]] = {"JSONField": read_json}
    if vendor == "sqlite":
        kinds |= {"UUIDField": UUID, "BooleanField": bool}
        kinds["DateTimeField"] = lambda text: datetime.fromisoformat(text).replace(tzinfo=zone)
    columns, names, converters = [], [], []
    for field in model._meta.concrete_fields:
        if only and field.attname not in only:
            continue
        kind = getattr(field, "target_field", field).get_internal_type()
        # As an expression, a column escapes the driver's slower conversion.
        plain = "+" if vendor == "sqlite" else ""
        columns.append(f'{plain}"{field.column}"')
        names.append(field.attname)
        if kind in kinds:
            converters.append((field.attname, kinds[kind]))
    return f"SELECT {', '.join(columns)} FROM {table(model)}", names, converters
