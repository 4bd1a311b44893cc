"""Where a tenant stands: the head of its feed, and its sources. Every filter starts here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from sluice.ingestion.columns import instances, read_json
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.prepared import prepared
from sluice.ingestion.rows import database
from sluice.metadata.feed import HEAD_FIELDS, NO_FEED, Head, Position
from sluice.metadata.filters.binding import Declared
from sluice.metadata.loading import load_documents
from sluice.metadata.values.fields import Fields, fields_of

FIELDS_AS_TEXT = Cast("fields", TextField())  # so that `read_fields` can remember them


@prepared
def _sources(tenant: int) -> QuerySet[Source, Any]:
    head = [f"tenant__ledger__{name}" for name in HEAD_FIELDS]
    return Source.objects.filter(tenant=tenant).values_list("pk", "code", FIELDS_AS_TEXT, *head)


@dataclass(frozen=True)
class Standing:
    tenant: Tenant
    head: Head
    declared: Declared
    sources: Mapping[int, tuple[str, str]]  # by id: the code, and the declared fields as JSON

    def documents(self, numbers: Sequence[int]) -> dict[int, Document]:
        """Those that exist, by number, with their `tenant` and `source`."""
        documents = load_documents(self.tenant, numbers)
        sources = {id_: self._source(id_) for id_ in {each.source_id for each in documents}}
        for document in documents:
            related = {"tenant": self.tenant, "source": sources[document.source_id]}
            document._state.fields_cache = related
        return {document.number: document for document in documents}

    def _source(self, id_: int) -> Source | None:
        if id_ not in self.sources:  # made a moment ago
            return Source.objects.filter(pk=id_).first()
        code, fields = self.sources[id_]
        known = {"id": id_, "tenant_id": self.tenant.pk, "code": code, "fields": read_json(fields)}
        return instances(Source, database(), [known])[0]


def read_standing(tenant: Tenant) -> Standing:
    rows = _sources(tenant.pk)
    head = NO_FEED
    if rows and rows[0][3] is not None:
        number, token, last_number, documents = rows[0][3:]
        head = Head(Position(number, token), last_number, documents)
    declared = {row[1]: read_fields(row[2]) for row in rows}
    return Standing(tenant, head, declared, {row[0]: row[1:3] for row in rows})


@lru_cache(maxsize=256)
def read_fields(stored: str) -> Fields:
    return fields_of(read_json(stored))
