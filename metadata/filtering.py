"""Finds documents by their metadata."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.cursors import read_cursor, write_cursor
from sluice.metadata.facets import Count, spell_facets
from sluice.metadata.filters.binding import Bound, bind, is_declared, visible_sources
from sluice.metadata.filters.evaluation import matches
from sluice.metadata.filters.parsing import read_key
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import Query, View
from sluice.metadata.standing import read_standing

MAX_LIMIT = 1000
MAX_FACETS = 100
MAX_FACET_LIMIT = 10_000


@dataclass(frozen=True, kw_only=True)
class Filtered:
    count: int  # of all that match, on any page
    results: list[Document]
    next: str | None  # the cursor of the next page
    facets: dict[str, list[Count]]
    warnings: list[str]


def filter_documents(
    tenant: Tenant | str,
    filter: Mapping[str, Any] | None = None,
    *,
    sources: Sequence[Source | str] | None = None,
    order_by: str | None = None,
    limit: int = 20,
    cursor: str | None = None,
    facets: Sequence[str] = (),
    facet_limit: int = 100,
    scope: Scope | None = None,
) -> Filtered:
    """Documents in any state, oldest first unless `order_by` gives a key, or `-key` to descend."""
    check_range("limit", limit, 0, MAX_LIMIT)
    check_range("facet_limit", facet_limit, 1, MAX_FACET_LIMIT)
    key, descending = _read_order(order_by)
    facet_keys = _read_facets(facets)
    after = None if cursor is None else read_cursor(cursor, key, descending)

    standing = read_standing(get_tenant(tenant))
    bound = bind(standing.declared, filter, sources=sources, scope=scope)
    view = get_index().view(standing.tenant, standing.head)
    query = Query(
        tree=bound.tree,
        limit=limit and limit + 1,  # one more shows whether there is a next page
        order_by=key,
        descending=descending,
        after=after,
        facets=list(dict.fromkeys(facet_keys.values())),
        facet_limit=facet_limit,
    )
    found = view.find(query)

    page = found.page[:limit]
    rows = standing.documents([place.number for place in page])
    results = [
        document
        for place in page
        if (document := rows.get(place.number)) and still_matches(view, bound.tree, document)
    ]
    counts = spell_facets(standing.tenant, found.facets) if facet_keys else {}
    visible = visible_sources(standing.declared, scope)
    others = [each for each in (key, *query.facets) if each and not is_declared(each, visible)]
    return Filtered(
        count=found.count - (len(page) - len(results)),
        results=results,
        next=write_cursor(page[-1], key, descending) if len(found.page) > limit else None,
        facets={name: counts[folded] for name, folded in facet_keys.items()},
        warnings=typo_warnings(view, bound, others),
    )


def still_matches(view: View, tree: Node, document: Document) -> bool:
    """For a document that the view found, and that has been read from the database since."""
    return document.change_number <= view.position or matches(tree, document)


def typo_warnings(view: View, bound: Bound, others: Iterable[str] = ()) -> list[str]:
    """One for each undeclared key, of the filter or among `others`, that no document has."""
    keys = dict.fromkeys([*bound.undeclared, *others])
    present = view.present(keys, bound.scope) if keys else ()
    return [
        f"No document has the key {key[:100]!r}, and no source declares it."
        for key in keys
        if key not in present
    ]


def check_range(name: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise Invalid(f"{name}: Expected a whole number from {least} to {most:,}.", path=name)


def _read_order(order_by: str | None) -> tuple[str | None, bool]:
    if order_by is None:
        return None, False
    sign = order_by[:1] if isinstance(order_by, str) else ""
    return read_key(order_by[1:] if sign in ("+", "-") else order_by, "order_by"), sign == "-"


def _read_facets(facets: Sequence[str]) -> dict[str, str]:
    if not isinstance(facets, list | tuple) or len(facets) > MAX_FACETS:
        raise Invalid(f"facets: Expected a list of {MAX_FACETS} keys at most.", path="facets")
    keys = [read_key(name, f"facets[{at}]") for at, name in enumerate(facets)]
    return dict(zip(facets, keys, strict=True))
