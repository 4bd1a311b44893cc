from collections.abc import Mapping, Sequence
from typing import Any

from sluice.ingestion.cleaning import clean
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.embedding.base import Floats
from sluice.ingestion.embedding.calibration import similarities
from sluice.ingestion.embedding.vectors import unit
from sluice.ingestion.errors import Invalid, ProcessingError, Unavailable
from sluice.ingestion.models import Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.filtering import typo_warnings
from sluice.metadata.filters.binding import bind
from sluice.metadata.filters.tree import all_of
from sluice.metadata.indexes import get_index
from sluice.metadata.search import options
from sluice.metadata.search.analysis import get_analyzer
from sluice.metadata.search.finding import GROUP, Finder
from sluice.metadata.search.index import PassageQuery
from sluice.metadata.search.options import FilterMode, Mode
from sluice.metadata.search.results import Results
from sluice.metadata.standing import read_standing

ENABLED = bind({}, {"key": "$enabled", "op": "=", "value": True}).tree
# The best passage by both signals together may be some way down in each.
HYBRID_DEPTH = 40

UNEMBEDDED = "Keywords were used too, as some passages have no vector of the present model yet."


def search(
    tenant: Tenant | str,
    query: str,
    *,
    filter: Mapping[str, Any] | None = None,
    sources: Sequence[str] | None = None,
    mode: Mode = "hybrid",
    limit: int = 10,
    min_score: float = 0,
    group_by_document: bool = False,
    filter_mode: FilterMode = "manual",
    keys: Sequence[str | Mapping[str, str]] | None = None,
    scope: Scope | None = None,
) -> Results:
    """The passages that answer the query best, among the documents that the filter matches."""
    options.check(query, mode, limit, min_score, filter_mode)
    tenant, query = get_tenant(tenant), clean(query)
    standing = read_standing(tenant)
    bound = bind(standing.declared, filter, sources=sources, scope=scope)
    if filter_mode != "manual":
        from sluice.metadata.questions import filter_from_question

        written = filter_from_question(
            tenant, query, mode=filter_mode, keys=keys, sources=sources, scope=scope
        )
        if written:
            filter = written if filter is None else {"and": [filter, written]}
            bound = bind(standing.declared, filter, sources=sources, scope=scope)
    elif keys is not None:
        raise Invalid("keys: These are for the filter_mode 'semi_auto'.", path="keys")

    view = get_index().view(tenant, standing.head)
    warnings = list(typo_warnings(view, bound))
    vector, model, usual = _embed(query, mode, warnings)
    terms = get_analyzer().query_terms(query)
    mode = "keyword" if vector is None else mode
    depth = limit * (GROUP if group_by_document else 1) + (HYBRID_DEPTH if mode == "hybrid" else 0)
    asked = PassageQuery(
        terms=[] if mode == "vector" else terms, vector=vector, embedder=model, depth=depth
    )
    finder = Finder(standing, view, asked, usual, min_score, terms)
    find = finder.documents if group_by_document else finder.passages
    results = find(all_of([bound.tree, ENABLED]), limit)
    if mode == "vector" and finder.query.terms:
        mode = "hybrid"
        warnings.append(UNEMBEDDED)
    return Results(results=results, mode=mode, filter=filter, warnings=warnings)


def _embed(
    query: str, mode: Mode, warnings: list[str]
) -> tuple["Floats | None", str, tuple[float, float] | None]:
    """The query's vector, and the name and usual similarities of its model."""
    if mode == "keyword":
        return None, "", None
    if (embedder := get_embedder()) is None:
        why = "SLUICE['EMBEDDER'] is None."
    elif not embedder.understands(query):
        why = "The model in SLUICE['EMBEDDER'] doesn't know the query's language."
    else:
        try:
            return unit(embedder.embed_query(query)), embedder.name, similarities(embedder)
        except ProcessingError as error:
            why = error.message
            if mode == "vector":
                raise Unavailable(why, code=error.code, retry_after=error.retry_after) from error
    warnings.append(f"This search was by keyword only. {why}")
    return None, "", None
