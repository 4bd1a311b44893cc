"""Reads what a passage index should hold from the database."""

from collections.abc import Iterable, Iterator

from django.db.models import F

from sluice.ingestion.embedding import passage_input
from sluice.ingestion.models import Passage, Tenant
from sluice.metadata.search.analysis import get_analyzer
from sluice.metadata.search.index import PassageRecord

NUMBERS_IN_A_QUERY = 500


def passage_records(tenant: Tenant, numbers: Iterable[int]) -> Iterator[PassageRecord]:
    """The published passages of these documents, enabled or not, by document and in order.

    A document that is gone or has no published version has none.
    """
    analyzer = get_analyzer()
    ordered = sorted(numbers)
    for start in range(0, len(ordered), NUMBERS_IN_A_QUERY):
        rows = (
            Passage.objects.filter(
                version__document__tenant=tenant,
                version__document__number__in=ordered[start : start + NUMBERS_IN_A_QUERY],
                version__document__published=F("version"),
            )
            .order_by("version__document__number", "ordinal")
            .values_list(
                "id",
                "version__document__number",
                "version__document__name",
                "version__embedder",
                "headings",
                "text",
                "vector",
            )
        )
        for id_, number, name, embedder, headings, text, vector in rows:
            terms = analyzer.terms(passage_input(name, headings, text))
            if embedder and vector:
                yield PassageRecord(id_, number, terms, embedder, bytes(vector))
            else:
                yield PassageRecord(id_, number, terms, "", None)
