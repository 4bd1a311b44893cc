"""The filter tree as a query. Users' text is only ever a term, or a script's parameter."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.entries import (
    MARKS,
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
  String term = whole.substring(params.start.length());
  if (params.where == 'anywhere' && term.contains(params.text)) {{ return true; }}
  if (params.where == 'start' && term.startsWith(params.text)) {{ return true; }}
  if (params.where == 'end' && term.endsWith(params.text)) {{ return true; }}
  for (def span : params.spans) {{
    if (compare(span[0], term) <= 0 && (span.size() == 1 || compare(term, span[1]) < 0)) {{
      return true;
    }}
  }}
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


def numbered(numbers: Collection[int]) -> Json:
    return {"terms": {"number": list(numbers)}}


class Compiler:
    """A tree too large for one query is run in pieces by `resolve`, which gives their documents."""

    def __init__(self, resolve: Callable[[Json], Collection[int]]) -> None:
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
                parts += _holds(child)
            else:
                parts.append(self._part(child))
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
    start = start_of(node.key, node.lane)
    end = start_of(node.key, chr(ord(node.lane) + 1))
    for low, high in node.spans:
        bounds = {"gte": start + _cut(low or ""), "lt": end if high is None else start + _cut(high)}
        yield Part({"range": {field_of(node.key, node.lane): bounds}})
    if node.lane != Lane.DATE:  # no date is long
        spans = [[low or "", *([] if high is None else [high])] for low, high in node.spans]
        yield _long_terms(node, {"spans": spans})


def _cut(bound: str) -> str:
    """A short bound that parts short terms as the given one does."""
    return bound if len(bound) <= SHORT_TERM else bound[:SHORT_TERM] + "\0"


def _holds(node: Holds) -> Iterator[Part]:
    if len(node.text) <= SHORT_TERM:
        field, start = field_of(node.key, node.lane), start_of(node.key, node.lane)
        if node.where == "start":
            yield Part({"prefix": {field: start + node.text}})
        else:
            rest = "*" if node.where == "anywhere" else ""
            yield Part({"wildcard": {field: f"{_literal(start)}*{_literal(node.text)}{rest}"}})
    yield _long_terms(node, {"where": node.where, "text": node.text, "spans": []})


def _literal(text: str) -> str:
    return re.sub(r"[\\*?]", r"\\\g<0>", text)


def _long_terms(node: Within | Holds, params: Json) -> Part:
    script = {
        "source": TEST_LONG_TERMS,
        "params": {"start": start_of(node.key, node.lane)} | params,
    }
    is_long = marked(start_of(node.key, node.lane.upper()))
    return Part({"bool": {"filter": [is_long, {"script": {"script": script}}]}}, 2, 1)
