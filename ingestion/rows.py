"""The database that holds Sluice's rows, and writing many of them at once."""

import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import connections, models, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.lookups import Exact
from django.utils import timezone

from sluice.ingestion.models import Document, Tenant

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)

# Documents in one transaction of a long job, so that other writers get their turn
CHUNK = 500
_STORED_AS_THEY_ARE = (models.CharField, models.TextField, models.IntegerField, models.FloatField)


def database() -> str:
    return router.db_for_write(Document)


def connection() -> BaseDatabaseWrapper:
    return connections[database()]


def now() -> datetime:
    """The database's time, since the clocks of several hosts may disagree."""
    if connection().vendor != "postgresql":
        return timezone.now()
    with connection().cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        moment: datetime = cursor.fetchone()[0]
        return moment


def chunks(items: Sequence[T], size: int = CHUNK) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def only_of(tenant: Tenant, few: models.QuerySet[M]) -> models.QuerySet[M]:
    """The tenant's rows among a few. Given a plain condition, SQLite would read all of its rows."""
    return few.filter(Exact(models.F("tenant__pk") + 0, tenant.pk))


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction that writes. On SQLite, Sluice's writers take turns."""
    db = connection()
    with ExitStack() as turn:
        if db.vendor == "sqlite" and not db.in_atomic_block and not db.is_in_memory_db():  # type: ignore[attr-defined]
            # SQLite's own waiters sleep and poll, so a busy writer starves them. Here a writer
            # that wants another go has to pass the gate, where the next one is waiting already.
            with _locked(f"{db.settings_dict['NAME']}-sluice-gate"):
                turn.enter_context(_locked(f"{db.settings_dict['NAME']}-sluice-lock"))
            with transaction.atomic(db.alias):
                db.on_commit(turn.close)  # ahead of callbacks that may write
                yield
        else:
            with transaction.atomic(db.alias):
                yield


@contextmanager
def _locked(path: str) -> Iterator[None]:
    file = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)  # closing isn't enough if a child has inherited it
        os.close(file)


def insert(rows: Sequence[models.Model], on_conflict: str = "") -> None:
    """Like `bulk_create` at a quarter of its cost. Automatic ids are not read back."""
    if not rows:
        return
    options = rows[0]._meta
    fields = [field for field in options.concrete_fields if field is not options.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    _run(
        f'INSERT INTO "{options.db_table}" ({columns}) VALUES ({marks}) {on_conflict}', rows, fields
    )
    alias = database()
    for row in rows:
        row._state.adding, row._state.db = False, alias


def update(rows: Sequence[models.Model], names: Iterable[str]) -> None:
    """Like `bulk_update`, whose cost grows with the square of the batch."""
    if not rows:
        return
    options = rows[0]._meta
    fields: list[Any] = [options.get_field(name) for name in names]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{options.db_table}" SET {columns} WHERE "{options.pk.column}" = %s'
    _run(sql, rows, [*fields, options.pk])


def add(row: models.Model, key: Sequence[str], amounts: Sequence[str]) -> None:
    """Insert the row, or add its `amounts` to those of the row that has the same `key`."""
    table = row._meta.db_table
    sums = ", ".join(f'"{name}" = "{table}"."{name}" + excluded."{name}"' for name in amounts)
    insert([row], f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {sums}")


def _run(sql: str, rows: Sequence[models.Model], fields: Sequence[Any]) -> None:
    db = connection()
    columns = [
        _column(db, field, [getattr(row, field.attname) for row in rows]) for field in fields
    ]
    with db.cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(sql, [column[0] for column in columns])
        else:
            cursor.executemany(sql, list(zip(*columns, strict=True)))


def _column(db: BaseDatabaseWrapper, field: Any, values: list[Any]) -> list[Any]:
    field = field.target_field if field.is_relation else field
    if isinstance(field, _STORED_AS_THEY_ARE):
        return values

    def prepare(value: Any) -> Any:
        return field.get_db_prep_save(value, db)

    repeats = isinstance(field, models.DateTimeField | models.BooleanField) and len(values) > 1
    return list(map(cache(prepare) if repeats else prepare, values))
