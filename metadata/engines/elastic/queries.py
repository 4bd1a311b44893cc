"""The filter tree as a query. Users' text is a term, a script's parameter, or escaped."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.entries import (
    COARSE,
    MARKS,
    OTHER_LANES,
    SHORT_TERM,
    WHOLE,
    entry,
    field_of,
    start_of,
    stub,
)
from sluice.metadata.filters.tree import And, Equals, Holds, Node, Not, Or, Present, Within
from sluice.metadata.values.reading import Lane

# The engines' limits are settings of the cluster: 1,024 clauses and a depth of 30 at their lowest.
MAX_CLAUSES = 400
MAX_DEPTH = 12

# Java compares UTF-16 units, which puts emoji before U+E000 to U+FFFF.
COMPARE = """
int rank(char unit) { return unit >= 0xD800 && unit < 0xE000 ? unit + 0x10000 : (int) unit; }
int compare(String a, String b) {
  int length = (int) Math.min(a.length(), b.length());
  for (int i = 0; i < length; i++) {
    if (a.charAt(i) != b.charAt(i)) { return rank(a.charAt(i)) - rank(b.charAt(i)); }
  }
  return a.length() - b.length();
}
"""
TEST_LONG_TERMS = f"""{COMPARE}
for (def bytes : doc['values.{WHOLE}']) {{
  String whole = bytes.utf8ToString();
  if (!whole.startsWith(params.start)) {{ continue; }}
  int at = params.start.length();
  if (!params.lanes.contains(whole.substring(at, at + 1))) {{ continue; }}
  String term = whole.substring(at + 1);
  if (params.where == 'anywhere' && term.contains(params.text)) {{ return true; }}
  if (params.where == 'start' && term.startsWith(params.text)) {{ return true; }}
  if (params.where == 'end' && term.endsWith(params.text)) {{ return true; }}
  if (params.where == 'between' && compare(params.low, term) <= 0
      && (params.high == null || compare(term, params.high) < 0)) {{ return true; }}
}}
return false;
"""
NO_RECORD: Json = {"match_none": {}}


class Part(NamedTuple):
    query: Json
    clauses: int = 1
    depth: int = 0


def of_kind(kind: str, *queries: Json) -> Json:
    return {"bool": {"filter": [{"term": {"kind": kind}}, *queries]}}


def marked(*marks: str) -> Json:
    return {"terms": {f"values.{MARKS}": marks}}


def has_value(key: str) -> Json:
    return marked(stub(key), start_of(key))


def literal(text: str) -> str:
    """For one of Lucene's regular expressions."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def numbered(numbers: Iterable[int]) -> Json:
    return {"terms": {"number": list(numbers)}}


class Compiler:
    """A tree too large for one query is run in pieces by `resolve`, which gives their documents."""

    def __init__(self, resolve: Callable[[Json], Iterable[int]]) -> None:
        self._resolve = resolve

    def query(self, node: Node) -> Json:
        return self._part(node).query

    def _part(self, node: Node) -> Part:
        if isinstance(node, And):
            return self._join("filter", [self._part(child) for child in node.children])
        if isinstance(node, Not):
            return self._join("must_not", [self._part(node.child)])
        children = node.children if isinstance(node, Or) else [node]
        entries: dict[str, list[str]] = {}
        holds: dict[tuple[str, str, str], list[Lane]] = defaultdict(list)
        parts = []
        for child in children:
            if isinstance(child, Equals):
                key, lane = child.key, child.lane
                found = entries.setdefault(field_of(key, lane), [])
                found += [entry(key, lane, term) for term in child.terms]
            elif isinstance(child, Present):
                parts.append(Part(has_value(child.key)))
            elif isinstance(child, Within):
                parts += _within(child)
            elif isinstance(child, Holds):
                holds[child.key, child.text, child.where].append(child.lane)
            else:
                parts.append(self._part(child))
        parts += [part for what, lanes in holds.items() for part in _holds(*what, lanes)]
        parts += [Part({"terms": {field: found}}) for field, found in entries.items()]
        return self._join("should", parts)

    def _join(self, occurs: str, parts: list[Part]) -> Part:
        if not parts:
            return Part(NO_RECORD if occurs == "should" else {"match_all": {}})
        if len(parts) == 1 and occurs != "must_not":
            return parts[0]
        while sum(part.clauses for part in parts) > MAX_CLAUSES:
            parts = [self._resolved(_bool(occurs, group)) for group in _groups(parts)]
        joined = _bool(occurs, parts)
        too_much = joined.depth > MAX_DEPTH or joined.clauses > MAX_CLAUSES
        return self._resolved(joined) if too_much else joined

    def _resolved(self, part: Part) -> Part:
        return Part(numbered(self._resolve(part.query)))


def _bool(occurs: str, parts: Sequence[Part]) -> Part:
    return Part(
        {"bool": {occurs: [part.query for part in parts]}},
        sum(part.clauses for part in parts) + (occurs == "must_not"),  # that adds a match_all
        max(part.depth for part in parts) + 1,
    )


def _groups(parts: Sequence[Part]) -> Iterator[list[Part]]:
    group: list[Part] = []
    clauses = 0
    for part in parts:
        if clauses + part.clauses > MAX_CLAUSES:
            yield group
            group, clauses = [], 0
        group.append(part)
        clauses += part.clauses
    yield group


def _within(node: Within) -> Iterator[Part]:
    fine, width = field_of(node.key, node.lane), COARSE.get(node.lane, 0)

    def between(field: str, low: str, high: str | None, lane: str = node.lane) -> Part:
        start = start_of(node.key, lane)
        end = start_of(node.key, chr(ord(lane) + 1)) if high is None else start + _cut(high)
        return Part({"range": {field: {"gte": start + _cut(low), "lt": end}}})

    for low, high in node.spans:
        low = low or ""
        # Numbers and dates are ASCII, so this comes after all that start as `low` does.
        inner_low = low[:width] + "\x7f" if len(low) > width else low
        inner_high = high and high[:width]
        if not width or (inner_high is not None and inner_low >= inner_high):
            yield between(fine, low, high)
        else:
            yield between(f"values.{OTHER_LANES}", inner_low, inner_high)
            if low != inner_low:
                yield between(fine, low, inner_low)
            if inner_high is not None and high != inner_high:
                yield between(fine, inner_high, high)

        if max(len(low), len(high or "")) > SHORT_TERM:
            yield _long_terms(node.key, [node.lane], {"where": "between", "low": low, "high": high})
        elif node.lane != Lane.DATE:  # no date is long
            yield between(fine, low, high, node.lane.upper())


def _cut(bound: str) -> str:
    """A short bound that parts short terms as the given one does."""
    return bound if len(bound) <= SHORT_TERM else bound[:SHORT_TERM] + "\0"


def _holds(key: str, text: str, where: str, lanes: Sequence[Lane]) -> Iterator[Part]:
    is_short = len(text) <= SHORT_TERM
    if is_short:
        letters: dict[str, str] = defaultdict(str)
        for lane in lanes:  # the start of a long term is indexed too
            letters[field_of(key, lane)] += lane + (lane.upper() if where == "start" else "")
        rest = {"anywhere": ".*{}.*", "start": "{}.*", "end": ".*{}"}[where].format(literal(text))
        for field, its_lanes in letters.items():
            yield Part({"regexp": {field: f"{literal(start_of(key))}[{its_lanes}]{rest}"}})
    if where != "start" or not is_short:
        yield _long_terms(key, lanes, {"where": where, "text": text})


def _long_terms(key: str, lanes: Sequence[Lane], params: Json) -> Part:
    params |= {"start": start_of(key), "lanes": "".join(lanes)}
    is_long = marked(*(start_of(key, lane.upper()) for lane in lanes))
    script = {"script": {"source": TEST_LONG_TERMS, "params": params}}
    return Part({"bool": {"filter": [is_long, {"script": script}]}}, 2, 1)
