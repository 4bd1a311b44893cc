"""Turns an index's terms back into values as people wrote them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import TypedDict

from django.utils.timezone import get_default_timezone

from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import chunks
from sluice.metadata.indexes.base import Bucket
from sluice.metadata.indexes.records import Record, records
from sluice.metadata.values import numbers
from sluice.metadata.values.fields import Scalar, field_for
from sluice.metadata.values.reading import Lane, parts_of, read_value, values_of

_AS_WRITTEN = (Lane.TEXT, Lane.NUMERAL)


class Count(TypedDict):
    value: Scalar
    count: int


def spell_facets(tenant: Tenant, facets: Mapping[str, Sequence[Bucket]]) -> dict[str, list[Count]]:
    """Text is spelt as in the oldest matching document that has it."""
    wanted: dict[int, set[str]] = {}
    for key, buckets in facets.items():
        for bucket in buckets:
            if bucket.lane in _AS_WRITTEN:
                wanted.setdefault(bucket.example, set()).add(key)
    spellings = {
        record.document.number: _spellings(record, wanted[record.document.number])
        for chunk in chunks(list(wanted))
        for record in records(tenant, chunk)
    }

    def count(key: str, bucket: Bucket) -> Count:
        written = spellings.get(bucket.example, {}).get((key, bucket.lane, bucket.term))
        value = show(bucket.lane, bucket.term) if written is None else written
        return {"value": value, "count": bucket.documents}

    return {key: [count(key, bucket) for bucket in buckets] for key, buckets in facets.items()}


def show(lane: Lane, term: str) -> Scalar:
    if lane == Lane.BOOLEAN:
        return term == "true"
    if lane == Lane.NUMBER:
        return numbers.as_json(numbers.decode(term))
    if lane != Lane.DATE:
        return term
    moment = datetime.fromisoformat(term).replace(tzinfo=UTC)
    with suppress(OverflowError):
        moment = moment.astimezone(get_default_timezone())
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat()


def _spellings(record: Record, keys: set[str]) -> dict[tuple[str, Lane, str], Scalar]:
    found: dict[tuple[str, Lane, str], Scalar] = {}
    for key, value, in_list in values_of(record.document, record.source_code):
        if key not in keys:
            continue
        field = field_for(key, record.fields)
        for part in parts_of(key, value, in_list, field) if isinstance(value, str) else [value]:
            for lane, term in read_value(key, part, True, field):
                shown = " ".join(part.split()) if isinstance(part, str) else part
                if lane == Lane.NUMERAL and field and field.type == "number":
                    shown = numbers.as_json(Decimal(term))
                found.setdefault((key, lane, term), shown)
    return found
