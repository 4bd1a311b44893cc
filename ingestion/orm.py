"""Django's own ways of changing documents, led through the feed and the totals."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from sluice.ingestion import documents, rows
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Tenant
from sluice.ingestion.writing import writing

FIXED = ("tenant_id", "source_id", "external_id")


def update(chosen: QuerySet[Document], values: Mapping[str, Any]) -> int:
    """All or nothing. The values may be expressions, so the database works them out first."""
    count = 0
    with rows.atomic():
        for tenant, numbers in _by_tenant(chosen).items():
            with writing(tenant) as write:
                for chunk in rows.chunks(numbers):
                    # Under the lock, the condition is tested again.
                    some = chosen.filter(tenant=tenant, number__in=chunk).values("pk")
                    before = documents.documents_of(tenant).filter(pk__in=some).in_bulk()
                    changing = Document.objects.filter(pk__in=before)
                    count += QuerySet.update(changing, **values)
                    for new in changing:
                        old = before[new.pk]
                        if any(getattr(old, name) != getattr(new, name) for name in FIXED):
                            raise Invalid("A document keeps its tenant, source and external id.")
                        documents.revise(write, old, new.metadata, new.name, new.enabled)
    return count


def delete(chosen: QuerySet[Document]) -> int:
    return sum(documents.delete_many(*each) for each in _by_tenant(chosen).items())


def _by_tenant(chosen: QuerySet[Document]) -> dict[Tenant, list[int]]:
    numbers = defaultdict(set)
    for tenant_id, number in chosen.values_list("tenant", "number"):
        numbers[tenant_id].add(number)
    tenants = Tenant.objects.in_bulk(numbers)
    return {tenants[id_]: sorted(numbers[id_]) for id_ in sorted(tenants)}
