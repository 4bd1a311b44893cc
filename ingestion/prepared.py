"""Queries that are compiled once. Building a small one takes ten times as long as running it."""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import wraps
from typing import Any, TypeVar
from uuid import UUID

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, Field, QuerySet

from sluice.ingestion import rows

Row = TypeVar("Row")


class _Slot(Expression):
    def __init__(self, place: int) -> None:
        super().__init__(Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Decorates a function that returns a queryset, so that calling it returns the rows.

    `build` runs once, on placeholders, so it may only compare fields with its arguments. Pass
    numbers, text, UUIDs and datetimes: no lists, models or `None`.
    """
    compiled: dict[str, tuple[QuerySet[Any, Row], Any, str, Any]] = {}

    @wraps(build)
    def run(*values: object) -> list[Row]:
        db = rows.connection()
        if db.alias not in compiled:
            queryset = build(*map(_Slot, range(len(values))))
            compiler = queryset.query.get_compiler(db.alias)
            sql, slots = compiler.as_sql()
            compiled[db.alias] = queryset, compiler, sql, slots
        queryset, compiler, sql, slots = compiled[db.alias]
        parameters = [_adapt(db, values[x.place]) if isinstance(x, _Slot) else x for x in slots]
        # The ORM still makes the rows, with a copy of the compiler that has its SQL already.
        queryset, compiler = queryset.all(), copy(compiler)
        vars(compiler).update(connection=db, as_sql=lambda: (sql, parameters))
        vars(queryset.query).update(get_compiler=lambda *args, **kwargs: compiler)
        return list(queryset)

    return run


def _adapt(db: BaseDatabaseWrapper, value: object) -> object:
    if isinstance(value, datetime):
        return db.ops.adapt_datetimefield_value(value)
    if isinstance(value, UUID) and not db.features.has_native_uuid_field:
        return value.hex
    return value
