"""Where a tenant stands: the head of its feed, and its sources. Every filter starts here."""

from dataclasses import dataclass

from sluice.ingestion.models import Source, Tenant
from sluice.metadata.feed import Head, read_head
from sluice.metadata.filters.binding import Declared
from sluice.metadata.values.fields import fields_of


@dataclass(frozen=True)
class Standing:
    head: Head
    declared: Declared


def read_standing(tenant: Tenant) -> Standing:
    head = read_head(tenant)
    rows = Source.objects.filter(tenant=tenant).values_list("code", "fields")
    return Standing(head, {code: fields_of(fields) for code, fields in rows})
