"""Queries that are compiled once. For a few rows, the ORM takes ten times the database's time."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import wraps
from itertools import repeat
from typing import Any, TypeVar
from uuid import UUID

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, Field, Lookup, QuerySet

from sluice.ingestion import rows
from sluice.ingestion.columns import Column, instances, reading

Row = TypeVar("Row")


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Decorates a function that returns a queryset, so that calling it returns the rows.

    `build` runs once, on placeholders, so it may only compare fields with its arguments. Pass
    numbers, text, UUIDs, datetimes, or a list for `Among`. The rows are models, with what
    `select_related` names, or the tuples of a plain `values_list`.
    """
    statements: dict[object, _Statement] = {}

    @wraps(build)
    def run(*values: object, db: BaseDatabaseWrapper | None = None) -> list[Row]:
        db = db or rows.connection()
        if (statement := statements.get(key := (db.alias, db.timezone))) is None:
            statement = statements[key] = _Statement(build(*map(_Slot, range(len(values)))), db)
        return statement.run(db, values)

    return run


class Among(Lookup):
    """`Among(F(field), numbers)`: one parameter, however many whole numbers there are."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, _ = compiler.compile(self.lhs)
        sqlite = connection.vendor == "sqlite"
        test = "IN (SELECT value FROM json_each(%s))" if sqlite else "= ANY(%s::bigint[])"
        return f"{column} {test}", (self.rhs,)


class _Slot(Expression):
    def __init__(self, place: int) -> None:
        super().__init__(Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class _Statement:
    def __init__(self, queryset: QuerySet[Any, Any], db: BaseDatabaseWrapper) -> None:
        compiler: Any = queryset.query.get_compiler(db.alias)
        self.sql, self.slots = compiler.as_sql()
        self.converters = []
        for at, (expression, (column, _), _) in enumerate(compiler.select):
            template, convert = reading(expression.output_field, db)
            self.sql = self.sql.replace(column, template.format(column), 1)
            if convert:
                self.converters.append((at, convert))
        is_values = bool(queryset.query.values_select or queryset.query.annotations)
        self.models = None if is_values else _Models(compiler.klass_info, compiler.select)

    def run(self, db: BaseDatabaseWrapper, values: tuple[object, ...]) -> list[Any]:
        parameters = [_adapt(db, values[x.place]) if type(x) is _Slot else x for x in self.slots]
        with db.cursor() as cursor:
            cursor.execute(self.sql, parameters)
            found: list[Any] = cursor.fetchall()
        if not found or not (self.converters or self.models):
            return found
        # A column at a time, so that the loops run in C
        columns: list[Column] = list(zip(*found, strict=True))
        for at, convert in self.converters:
            columns[at] = convert(columns[at])
        return self.models.make(db.alias, columns) if self.models else list(zip(*columns))  # noqa: B905


class _Models:
    """Makes one model's rows and those related to them, by the compiler's description."""

    def __init__(self, described: dict[str, Any], select: list[Any]) -> None:
        self.described = described
        places = described["select_fields"]
        self.places = slice(places[0], places[-1] + 1)
        self.names = [column.target.attname for column, _, _ in select[self.places]]
        self.key = places[self.names.index(described["model"]._meta.pk.attname)]
        self.related = [_Models(each, select) for each in described.get("related_klass_infos", ())]

    def make(self, alias: str, columns: list[Column]) -> list[Any]:
        values = map(dict, map(zip, repeat(self.names), zip(*columns[self.places])))  # noqa: B905
        made = instances(self.described["model"], alias, values)
        for related in self.related:
            pairs = zip(made, related.make(alias, columns), columns[related.key], strict=True)
            for own, other, key in pairs:
                related.described["local_setter"](own, None if key is None else other)
                related.described["remote_setter"](other, own)
        return made


def _adapt(db: BaseDatabaseWrapper, value: object) -> Any:
    if isinstance(value, int | str):
        return value
    if isinstance(value, datetime):
        return db.ops.adapt_datetimefield_value(value)
    if isinstance(value, Iterable):
        listed = ",".join(map(str, value))
        return f"[{listed}]" if db.vendor == "sqlite" else f"{{{listed}}}"
    return value.hex if isinstance(value, UUID) and db.vendor == "sqlite" else value
