"""What the model is shown of the fields. Its size is bounded, whatever the tenant holds."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from sluice.ingestion.models import Source
from sluice.ingestion.scopes import Scope
from sluice.metadata.facets import show, spell_facets
from sluice.metadata.filters.binding import bind, visible_sources
from sluice.metadata.filters.tree import Holds, Node, all_of, any_of
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import Bucket, KeyUse, Query, View
from sluice.metadata.search.analysis import get_analyzer
from sluice.metadata.standing import Standing
from sluice.metadata.values.fields import BUILT_IN, fold_key
from sluice.metadata.values.reading import Lane
from sluice.metadata.values.text import fold, loosen

MAX_FIELDS = 40
MAX_KEY = 100
MAX_VALUE = 80
MAX_DESCRIPTION = 200
MAX_CHARACTERS = 12_000  # of all fields' values together
COMMONEST = 10
RESEMBLING = 10
MAX_STEMS = 12
CANDIDATES = 200

# Offered unless the caller chooses the keys
ALWAYS = {"$name": "The document's name", "$created_at": "When the document was added"}
Described = dict[str, Any]


def describe_fields(
    standing: Standing,
    question: str,
    keys: Sequence[str] | None,
    sources: Sequence[str] | None,
    scope: Scope | None,
) -> list[Described]:
    tree = bind(standing.declared, sources=sources, scope=scope).tree
    codes = visible_sources(standing.declared, scope) if sources is None else set(map(str, sources))
    view = get_index().view(standing.tenant, standing.head)
    uses, declarations, stems = view.keys(tree), _declarations(standing, codes), _stems(question)
    if keys is None:
        known = [key for key in {*uses, *declarations} if 0 < len(key) <= MAX_KEY]
        known.sort(
            key=lambda key: (
                not _likeness(key, stems),
                key not in declarations,
                -uses[key].documents if key in uses else 0,
                key,
            )
        )
        keys = [*known[: MAX_FIELDS - len(ALWAYS)], *ALWAYS]

    fields = {key: _described(key, uses.get(key), declarations.get(key, {})) for key in keys}
    worded = [key for key in keys if fields[key]["type"] not in ("date", "boolean")]
    # A name is seldom common, and the model needs none but those in the question.
    counted = [key for key in worded if key != "$name"]
    common = view.find(Query(tree=tree, facets=counted, facet_limit=COMMONEST)).facets
    buckets = {key: [*_resembling(view, tree, key, stems), *common.get(key, ())] for key in worded}
    for key, counts in spell_facets(standing.tenant, buckets).items():
        values = [count["value"] for count in counts]
        if scope is None or scope.filter is None:  # or they might name the groups of others
            allowed = declarations.get(key, {}).get("values") or ()
            values += sorted(allowed, key=lambda value: -_likeness(str(value), stems))[:COMMONEST]
        if fitting := _within(dict.fromkeys(values), MAX_CHARACTERS // len(worded)):
            fields[key]["values"] = fitting
    return list(fields.values())


def _declarations(standing: Standing, codes: Collection[str]) -> dict[str, Mapping[str, Any]]:
    sources = Source.objects.filter(tenant=standing.tenant).order_by("-pk")
    return {
        fold_key(declaration["key"]): declaration
        for code, declared in sources.values_list("code", "fields")
        if code in codes
        for declaration in declared
    }


def _described(key: str, use: KeyUse | None, declaration: Mapping[str, Any]) -> Described:
    described = {"key": key, "type": BUILT_IN[key].type if key in BUILT_IN else "text"}
    if use and use.lanes:
        lane, extent = max(use.lanes.items(), key=lambda item: item[1].documents)
        described["type"] = lane.name.lower()
        if lane in (Lane.NUMBER, Lane.DATE) and len(extent.least + extent.greatest) < MAX_VALUE:
            described["range"] = f"{show(lane, extent.least)} to {show(lane, extent.greatest)}"[
                :MAX_VALUE
            ]
    described["type"] = declaration.get("type", described["type"])
    if description := declaration.get("description") or ALWAYS.get(key):
        described["description"] = description[:MAX_DESCRIPTION]
    return described


def _stems(question: str) -> list[str]:
    """The starts of the telling words, so that an ending or a late typo doesn't hide a value."""
    terms = get_analyzer().query_terms(question)
    stems = dict.fromkeys(term[:5] for term in terms if len(term) > 1)
    return sorted(stems, key=len, reverse=True)[:MAX_STEMS]


def _likeness(text: str, stems: Sequence[str]) -> float:
    """The share of the text that the stems cover."""
    loose = loosen(fold(text))
    return sum(len(stem) for stem in stems if stem in loose) / max(len(loose), 1)


def _resembling(view: View, tree: Node, key: str, stems: Sequence[str]) -> list[Bucket]:
    holding = [
        *(Holds(key, lane, stem, "anywhere") for stem in stems for lane in (Lane.TEXT, Lane.LOOSE)),
        *(
            Holds(key, Lane.KEYWORD, spelling, "anywhere")
            for stem in stems
            for spelling in {stem, stem.upper(), stem.title()}
        ),
    ]
    query = Query(tree=all_of([tree, any_of(holding)]), facets=[key], facet_limit=CANDIDATES)
    found = view.find(query).facets[key]
    if len(found) == CANDIDATES and len(stems) > 1:  # a common word may have crowded out a rare one
        half = len(stems) // 2
        halves = (_resembling(view, tree, key, some) for some in (stems[:half], stems[half:]))
        found = list({each.term: each for each in chain(found, *halves)}.values())
    found = [each for each in found if _likeness(each.term, stems)]
    return sorted(found, key=lambda each: -_likeness(each.term, stems))[:RESEMBLING]


def _within(values: Iterable[Any], characters: int) -> list[Any]:
    """Long values are left out: the model would take a shortened one for the whole."""
    kept = []
    for value in values:
        size = len(json.dumps(value, ensure_ascii=False)) + 2
        if size <= min(characters, MAX_VALUE):
            kept.append(value)
            characters -= size
    return kept
