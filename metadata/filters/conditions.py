"""What each operator means: turns one condition into leaves of the tree."""

from collections import defaultdict
from typing import Literal

from sluice.metadata.filters.parsing import RANGES, Condition, fault
from sluice.metadata.filters.tree import Equals, Holds, Node, Present, Span, Within, any_of
from sluice.metadata.values import dates, numbers
from sluice.metadata.values.fields import Field, Scalar
from sluice.metadata.values.reading import Lane, convert, spell, whole_numeral
from sluice.metadata.values.text import fold, loosen

_WHERE: dict[str, Literal["anywhere", "start", "end"]] = {
    "contains": "anywhere",
    "starts with": "start",
    "ends with": "end",
}
_WITHOUT_TEXT = ("$created_at", "$updated_at", "$seen_at", "$enabled")


def leaves(condition: Condition, field: Field) -> Node:
    """For the documents of sources that declare the key as `field`.

    Declarations mostly show in which lanes a document fills, so most fields give the same leaves.
    """
    if condition.operator == "not empty":
        return Present(condition.key)
    if condition.operator in _WHERE:
        return _holding(condition)
    if condition.operator in RANGES:
        return _in_range(condition, field)
    return _equal(condition, field)


def refusal(condition: Condition, field: Field) -> tuple[str, str] | None:
    """The path of what doesn't fit the field's type, and why."""
    if condition.operator in _WHERE and condition.key in _WITHOUT_TEXT:
        why = f"{condition.key!r} has no text to look in. Compare it with =, > or <."
        return condition.path, why
    if field.type not in ("number", "date", "boolean") or condition.operator in _WHERE:
        return None
    path = f"{condition.path}.value"
    if field.type == "boolean" and condition.operator in RANGES:
        return path, f"{condition.key!r} is a boolean, and true and false have no order."
    for at, value in enumerate(condition.values):
        is_period = field.type == "date" and _period(condition, value, fold(spell(value)), field)
        if not is_period and not convert(value, field):
            why = f"{condition.key!r} is a {field.type}, and {spell(value)[:100]!r} is not."
            return (f"{path}[{at}]" if condition.operator == "in" else path), why
    return None


def _holding(condition: Condition) -> Node:
    key, where, text = condition.key, _WHERE[condition.operator], spell(condition.values[0])
    loose = loosen(fold(text))
    lanes = (Lane.TEXT, Lane.WRITTEN, Lane.LOOSE, Lane.TYPED)
    found = [Holds(key, lane, loose, where) for lane in lanes]
    return any_of([*found, Holds(key, Lane.KEYWORD, text, where)])


def _equal(condition: Condition, field: Field) -> Node:
    terms: dict[Lane, set[str]] = defaultdict(set)
    spans: set[tuple[str, str]] = set()
    for value in condition.values:
        folded = fold(spell(value))
        terms[Lane.TEXT].add(folded)
        if folded in ("true", "false"):
            if field.type != "keyword" or isinstance(value, bool):
                terms[Lane.BOOLEAN].add(folded)
        elif not isinstance(value, str):
            terms[Lane.NUMBER].update(_number_terms(value))
        elif (number := numbers.read_number(folded)) is not None:
            terms[Lane.WRITTEN].add(whole_numeral(folded))
            terms[Lane.TYPED].add(numbers.numeral(number))
        else:
            terms[Lane.WRITTEN].add(folded)
        if isinstance(value, str):
            terms[Lane.KEYWORD].add(value)
        period = _period(condition, value, folded, field)
        # Where nothing says that the key holds dates, "2020" and "2020-01" may be codes.
        if period and (field.type == "date" or period.unit in ("instant", "day")):
            spans.add((period.start, period.end))
    found: list[Node] = [Equals(condition.key, lane, frozenset(terms[lane])) for lane in terms]
    if spans:
        found.append(Within(condition.key, Lane.DATE, tuple(sorted(spans))))
    return any_of(found)


def _in_range(condition: Condition, field: Field) -> Node:
    [value] = condition.values
    folded = fold(spell(value))

    def beyond(lane: Lane, start: str, end: str | None = None) -> Node:
        end = end or start + "\0"
        spans: dict[str, Span] = {
            ">": (end, None),
            ">=": (start, None),
            "<": (None, start),
            "<=": (None, end),
        }
        return Within(condition.key, lane, (spans[condition.operator],))

    if field.type == "text":
        return beyond(Lane.TEXT, folded)
    if field.type == "keyword" and isinstance(value, str):
        return beyond(Lane.KEYWORD, value)
    found = [beyond(Lane.NUMBER, term) for term in _number_terms(value)]
    if period := _period(condition, value, folded, field):
        found.append(beyond(Lane.DATE, period.start, period.end))
    if not found and dates.looks_like_date(folded):
        why = f"{spell(value)[:100]!r} is not a clear date. Write it as 2024-03-31."
        raise fault(f"{condition.path}.value", why)
    return any_of(found or [beyond(Lane.TEXT, folded)])


def _number_terms(value: Scalar) -> list[str]:
    number = numbers.read_number(fold(value) if isinstance(value, str) else value)
    return [] if number is None else [numbers.encode(number)]


def _period(condition: Condition, value: Scalar, folded: str, field: Field) -> dates.Period | None:
    if condition.unix and not isinstance(value, str):
        return dates.read_unix(value)
    return dates.read_date(folded, field.date_order) or dates.read_year(whole_numeral(folded))
