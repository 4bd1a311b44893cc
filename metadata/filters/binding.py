"""Joins a filter, the chosen sources and a scope into one tree, by the declared fields."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sluice.ingestion.errors import Invalid, NotFound
from sluice.ingestion.models import Source
from sluice.ingestion.scopes import Scope
from sluice.metadata.filters.conditions import leaves, refusal
from sluice.metadata.filters.parsing import Condition, Group, conditions_in, fault, parse
from sluice.metadata.filters.tree import EVERYTHING, NOTHING, Equals, Node, all_of, any_of, negate
from sluice.metadata.values.fields import BUILT_IN, Field, Fields
from sluice.metadata.values.reading import Lane

Declared = Mapping[str, Fields]  # by source code


@dataclass(frozen=True, kw_only=True)
class Bound:
    tree: Node  # the filter, within the sources and the scope
    scope: Node  # all that the caller may see
    undeclared: Sequence[str]  # the filter's keys that no source in the scope declares
    is_blanket: bool  # the filter has no condition, or is true whatever a document holds


def bind(
    declared: Declared,
    filter: Any = None,
    *,
    sources: Sequence[Source | str] | None = None,
    scope: Scope | None = None,
) -> Bound:
    parsed = parse(filter)
    visible = visible_sources(declared, scope)
    chosen = visible if sources is None else _choose(visible, sources)
    confined = bind_scope(declared, scope)
    tree = _walk(parsed, lambda condition, _: _bind_condition(condition, chosen))
    keys = dict.fromkeys(condition.key for condition in conditions_in(parsed))
    return Bound(
        tree=all_of([confined, EVERYTHING if sources is None else from_sources(chosen), tree]),
        scope=confined,
        undeclared=[key for key in keys if not is_declared(key, visible)],
        is_blanket=not keys or tree == EVERYTHING,
    )


def bind_scope(declared: Declared, scope: Scope | None) -> Node:
    if scope is None:
        return EVERYTHING
    visible = visible_sources(declared, scope)

    def bind_condition(condition: Condition, negated: bool) -> Node:
        if condition.key[0] == "$":
            return _bind_condition(condition, visible)
        keyword = Field("keyword")
        fit = [code for code, fields in declared.items() if fields.get(condition.key) == keyword]
        if not fit:
            why = "A scope takes built-in keys and fields declared as 'keyword'"
            raise fault(condition.path, f"{why}, and {condition.key!r} is neither.")
        # In any other source the condition admits nobody, whether it allows or denies.
        node, known = leaves(condition, keyword), from_sources(fit)
        return any_of([node, negate(known)]) if negated else all_of([node, known])

    tree = _walk(parse(scope.filter, "scope.filter"), bind_condition)
    return tree if scope.sources is None else all_of([from_sources(visible), tree])


def visible_sources(declared: Declared, scope: Scope | None) -> Declared:
    if scope is None or scope.sources is None:
        return declared
    return {code: declared[code] for code in scope.sources if code in declared}


def is_declared(key: str, declared: Declared) -> bool:
    return key[0] == "$" or any(
        key in fields or any(other.startswith(key + ".") for other in fields)
        for fields in declared.values()
    )


def from_sources(codes: Collection[str]) -> Node:
    return Equals("$source", Lane.KEYWORD, frozenset(codes)) if codes else NOTHING


def _choose(visible: Declared, sources: Sequence[Any]) -> Declared:
    if not isinstance(sources, list | tuple | set | frozenset):
        raise Invalid("sources: Expected a list of source codes.", path="sources")
    codes = [str(source) for source in sources]
    for at, code in enumerate(codes):
        if code not in visible:
            raise NotFound(f"There is no source {code[:100]!r}.", path=f"sources[{at}]")
    return {code: visible[code] for code in codes}


def _walk(
    parsed: Condition | Group, bind_one: Callable[[Condition, bool], Node], negated: bool = False
) -> Node:
    if isinstance(parsed, Condition):
        return bind_one(parsed, negated)
    if parsed.logic == "not":
        return negate(_walk(parsed.children[0], bind_one, not negated))
    join = all_of if parsed.logic == "and" else any_of
    return join([_walk(child, bind_one, negated) for child in parsed.children])


def _bind_condition(condition: Condition, declared: Declared) -> Node:
    codes: dict[Field | None, list[str]] = {}
    if condition.key[0] == "$" or not declared:
        codes[BUILT_IN.get(condition.key)] = []
    else:
        for code, fields in declared.items():
            codes.setdefault(fields.get(condition.key), []).append(code)
    refusals = [refusal(condition, field) for field in codes if field]
    if refusals and refusals[0] and all(refusals):
        path, why = refusals[0]
        if None in codes:
            why += " To ask only sources that don't declare it, name them in 'sources'."
        raise fault(path, why)
    meanings: dict[Node, list[str]] = {}
    # Where the sources agree on an order of day and month, the filter's date is clear for all.
    orders = {field.date_order for field in codes if field and field.date_order}
    undeclared = Field("list", date_order=orders.pop() if len(orders) == 1 else None)
    for field, group in codes.items():
        meanings.setdefault(leaves(condition, field or undeclared), []).extend(group)
    if len(meanings) == 1:
        return next(iter(meanings))
    return any_of([all_of([node, from_sources(group)]) for node, group in meanings.items()])
