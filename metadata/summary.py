"""What metadata is really there: each key's types, count, range and commonest values."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from sluice.ingestion.models import Source, Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.facets import Count, show, spell_facets
from sluice.metadata.filtering import MAX_FACET_LIMIT, check_range
from sluice.metadata.filters.binding import bind
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import KeyUse, Query
from sluice.metadata.standing import read_standing
from sluice.metadata.values.fields import Scalar
from sluice.metadata.values.reading import Lane


class KeySummary(TypedDict):
    key: str  # folded
    count: int  # documents that have a value
    types: dict[str, int]  # documents by number, date, boolean, text and keyword; commonest first
    min: NotRequired[Scalar]  # of its numbers or its dates, whichever more documents have
    max: NotRequired[Scalar]
    values: list[Count]


class Summary(TypedDict):
    count: int
    keys: list[KeySummary]  # the most used first


def summarize(
    tenant: Tenant | str,
    *,
    sources: Sequence[Source | str] | None = None,
    values: int = 10,
    scope: Scope | None = None,
) -> Summary:
    """Lists every key, each with this many of its commonest `values`."""
    check_range("values", values, 0, MAX_FACET_LIMIT)
    standing = read_standing(get_tenant(tenant))
    tree = bind(standing.declared, sources=sources, scope=scope).tree
    view = get_index().view(standing.tenant, standing.head)
    uses = view.keys(tree)
    found = view.find(Query(tree=tree, facets=list(uses) if values else (), facet_limit=values))
    counts = spell_facets(standing.tenant, found.facets)
    ordered = sorted(uses, key=lambda key: (-uses[key].documents, key))
    keys = [_summary(key, uses[key], counts.get(key, [])) for key in ordered]
    return {"count": found.count, "keys": keys}


def _summary(key: str, use: KeyUse, values: list[Count]) -> KeySummary:
    lanes = sorted(use.lanes, key=lambda lane: (-use.lanes[lane].documents, lane))
    types = {lane.name.lower(): use.lanes[lane].documents for lane in lanes}
    summary: KeySummary = {"key": key, "count": use.documents, "types": types, "values": values}
    if lane := next((lane for lane in lanes if lane in (Lane.NUMBER, Lane.DATE)), None):
        summary["min"] = show(lane, use.lanes[lane].least)
        summary["max"] = show(lane, use.lanes[lane].greatest)
    return summary
