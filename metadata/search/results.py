"""What a search gives, and reading it from the database."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import F, QuerySet

from sluice.ingestion.models import Document, Passage
from sluice.ingestion.prepared import Among, prepared
from sluice.metadata.search.analysis import get_analyzer
from sluice.metadata.search.index import Hit
from sluice.metadata.search.options import Mode
from sluice.metadata.standing import Standing


@dataclass
class Result:
    """A passage that was found."""

    text: str
    ordinal: int
    page: int | None
    headings: list[str]
    document: Document
    _terms: frozenset[str] = field(repr=False)
    score: float = 0
    others: list["Result"] = field(default_factory=list)  # if grouped, the next best passages

    @cached_property
    def highlights(self) -> list[tuple[int, int]]:
        """The slices of `text` that match the query's words."""
        return get_analyzer().highlights(self.text, self._terms)


@dataclass(frozen=True, kw_only=True)
class Results:
    results: list[Result]
    mode: Mode  # as applied
    filter: Mapping[str, Any] | None  # the caller's, and the one from the question
    warnings: list[str]


def read_results(
    standing: Standing, hits: Sequence[Hit], terms: frozenset[str]
) -> dict[int, Result]:
    """Those of the passages that are still published in the tenant, by id."""
    if not hits:
        return {}
    numbers = {hit.id: hit.number for hit in hits}
    documents = standing.documents(list(set(numbers.values())))
    results = {}
    for id_, version, text, ordinal, page, headings in _passages(numbers):
        document = documents.get(numbers[id_])
        if document and document.published_id == version:
            results[id_] = Result(text, ordinal, page, headings, document, terms)
    return results


@prepared
def _passages(ids: Iterable[int]) -> QuerySet[Passage, Any]:
    columns = ("pk", "version", "text", "ordinal", "page", "headings")
    return Passage.objects.filter(Among(F("pk"), ids)).values_list(*columns)
