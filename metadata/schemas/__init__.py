"""A source's declared fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from sluice.ingestion.errors import Forbidden
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.rows import chunks
from sluice.ingestion.scopes import Scope
from sluice.ingestion.sources import get_source
from sluice.ingestion.writing import writing
from sluice.metadata import feed
from sluice.metadata.loading import load_documents
from sluice.metadata.schemas.declarations import Declaration, fault, read_declarations
from sluice.metadata.schemas.json_schema import from_json_schema, to_json_schema
from sluice.metadata.validation import Checker
from sluice.metadata.values.fields import fields_of
from sluice.metadata.values.reading import flatten

MISFITS_SHOWN = 100


class Misfit(TypedDict):
    document: str
    key: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Schema:
    fields: list[Declaration]
    # From `set_schema`: how many documents don't fit, and the first faults. They keep their values.
    misfit_count: int = 0
    misfits: list[Misfit] = field(default_factory=list)

    @property
    def json_schema(self) -> dict[str, Any]:
        return to_json_schema(self.fields)


def get_schema(tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None) -> Schema:
    return Schema(fields=get_source(tenant, source, scope=scope).fields)


def set_schema(
    tenant: Tenant | str,
    source: Source | str,
    schema: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    dry_run: bool = False,
    scope: Scope | None = None,
) -> Schema:
    """Replaces the declarations with a list of fields, `{"fields": [...]}` or a JSON Schema."""
    stored = get_source(tenant, source, scope=scope)
    if scope is not None:
        raise Forbidden("A caller with a scope can't change a schema.", code="outside_scope")
    fields = _read(schema, stored.fields)
    # The documents are read without the lock. Under it, the feed says which have changed since.
    start = feed.Progress(feed.read_head(stored.tenant).position)
    survey = _Survey(stored, fields)
    survey.take(_numbers(stored))
    if not dry_run:
        with writing(stored.tenant) as write:
            current = get_source(write.tenant, stored)
            meanwhile = feed.plan(write.tenant, start, feed.read_head(write.tenant))
            survey.take(list(meanwhile.owed))
            unchanged = current.fields == stored.fields
            write.touch_numbers(survey.affected if unchanged else _numbers(stored))
            Source.objects.filter(pk=stored.pk).update(fields=fields)
        if isinstance(source, Source):
            source.fields = fields
    faults = [each for number in sorted(survey.faults) for each in survey.faults[number]]
    return Schema(fields=fields, misfit_count=len(survey.faults), misfits=faults[:MISFITS_SHOWN])


def _read(schema: Any, current: list[Declaration]) -> list[Declaration]:
    if not isinstance(schema, Mapping):
        return read_declarations(schema)
    if "fields" not in schema and "json_schema" not in schema:
        return from_json_schema(schema)
    # What `GET` or `PUT` answered may be sent back, with either of its two forms edited.
    for member in schema.keys() - {"fields", "json_schema", "misfit_count", "misfits"}:
        raise fault(str(member)[:100], "Unknown member. Give 'fields', or a JSON Schema.")
    forms = [read_declarations(schema["fields"])] if "fields" in schema else []
    forms += [from_json_schema(schema["json_schema"])] if "json_schema" in schema else []
    edited = [form for form in forms if form != current] or forms
    if edited[0] != edited[-1]:
        raise fault("json_schema", "This contradicts 'fields'. Give one of them.")
    return edited[0]


def _numbers(source: Source) -> list[int]:
    return list(source.documents.order_by("number").values_list("number", flat=True))


class _Survey:
    """Which documents break the new declarations, and which are read differently under them."""

    def __init__(self, source: Source, fields: list[Declaration]) -> None:
        self.source, self.fields = source, fields
        old, new = fields_of(source.fields), fields_of(fields)
        self.keys = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        self.affected: set[int] = set()
        self.faults: dict[int, list[Misfit]] = {}

    def take(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.faults.pop(number, None)
        checker = Checker(self.fields)
        for document in self._documents(numbers):
            if any(key in self.keys for key, _, _ in flatten(document.metadata)):
                self.affected.add(document.number)
            if found := list(checker.misfits(document.metadata)):
                shown = found if len(self.faults) < MISFITS_SHOWN else []
                self.faults[document.number] = [
                    {"document": str(document.id), "key": key, "message": why} for key, why in shown
                ]

    def _documents(self, numbers: Sequence[int]) -> Iterator[Document]:
        only = ("id", "number", "source_id", "metadata")
        for chunk in chunks(numbers):
            found = load_documents(self.source.tenant, chunk, only)
            own = (document for document in found if document.source_id == self.source.pk)
            yield from sorted(own, key=lambda document: document.number)
