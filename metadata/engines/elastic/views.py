"""Counts, pages, facets and summaries, all computed by the engine."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from pyroaring import AbstractBitMap, BitMap

from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.cluster import PAGE, Cluster
from sluice.metadata.engines.elastic.entries import (
    KEY_LANE,
    MARKS,
    WHOLE,
    entry,
    field_of,
    is_stub,
    start_of,
    stub,
    whole_terms,
)
from sluice.metadata.engines.elastic.queries import (
    COMPARE,
    Compiler,
    has_value,
    literal,
    marked,
    numbered,
    of_kind,
)
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes.base import Bucket, Extent, Found, KeyUse, Place, Query, View
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES, Lane

AT_ONCE = 50  # aggregations in a request
MAX_BUCKETS = 65_000  # in a reply
LOWEST: Json = {"lowest": {"min": {"field": "number"}}}
EXAMPLE = {"example": {"top_hits": {"size": 1, "_source": [f"values.{WHOLE}"]}}}

PLACE = f"""{COMPARE}
String start = params.start;
String lanes = params.lanes;
int sign = params.sign;
String best = params.missing;
boolean hasLong = false;
for (String entry : doc[params.field]) {{
  if (!entry.startsWith(start)) {{ continue; }}
  String value = entry.substring(start.length());
  hasLong = hasLong || value.charAt(0) < (char) 'a';
  if (lanes.contains(value.substring(0, 1)) && sign * compare(value, best) < 0) {{ best = value; }}
}}
if (hasLong) {{
  for (def bytes : doc['values.{WHOLE}']) {{
    String entry = bytes.utf8ToString();
    if (!entry.startsWith(start)) {{ continue; }}
    String value = entry.substring(start.length());
    if (!lanes.contains(value.substring(0, 1))) {{ continue; }}
    if (sign * compare(value, best) < 0) {{ best = value; }}
  }}
}}
return best;
"""


class ElasticView(View):
    def __init__(self, cluster: Cluster, copy: str, without: AbstractBitMap) -> None:
        self._cluster, self._copy = cluster, copy
        self._without = [{"bool": {"must_not": numbered(without)}}] if without else []

    def compile(self, tree: Node, kind: str) -> list[Json]:
        return [Compiler(partial(self._numbers, kind)).query(tree), *self._without]

    def find(self, query: Query) -> Found:
        matching = self._documents(query.tree)
        missing = "" if query.descending else "~"  # sorts after every lane
        body: Json = {"query": matching}
        if query.limit:
            body |= {"sort": _sort(query, missing), "stored_fields": "_none_"}
            if query.after:
                value = [query.after.value or missing] if query.order_by else []
                body["search_after"] = [*value, query.after.number]
        first = body | {"size": min(query.limit, PAGE), "track_total_hits": True}
        reply = self._cluster.search(self._copy, first)["hits"]
        hits = reply["hits"]
        if len(hits) == PAGE:
            rest = body | {"search_after": hits[-1]["sort"]}
            hits += self._cluster.hits(self._copy, rest, query.limit - PAGE)
        sorts = [hit["sort"] for hit in hits]
        facets = zip(query.facets, self._facets(matching, query), strict=True)
        return Found(
            count=reply["total"]["value"],
            page=[Place(s[0] if len(s) > 1 and s[0] != missing else None, s[-1]) for s in sorts],
            facets={
                key: sorted(found, key=Bucket.rank)[: query.facet_limit] for key, found in facets
            },
        )

    def numbers(self, tree: Node) -> AbstractBitMap:
        return self._numbers("document", *self.compile(tree, "document"))

    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        matching = self._documents(tree)
        queries = [{"bool": {"filter": [matching, has_value(key)]}} for key in keys]
        return [
            key
            for key, query in zip(keys, queries, strict=True)
            if self._cluster.finds_any(self._copy, query)
        ]

    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        matching = self._documents(tree)
        counts: dict[str, dict[str, int]] = {}
        for mark in self._cluster.buckets(self._copy, matching, f"values.{MARKS}"):
            key, is_own, lane = mark["key"].partition("\0")
            if is_own and not key.startswith("$"):
                counts.setdefault(key, {})[lane] = mark["doc_count"]
        stubs = [key for key in counts if is_stub(key)]
        examples = [{"filter": marked(f"{key}\0"), "aggs": EXAMPLE} for key in stubs]
        for key, found in zip(stubs, self._aggregate(matching, examples), strict=True):
            lanes = counts.pop(key)
            for hit in found["example"]["hits"]["hits"]:
                counts |= dict.fromkeys(whole_terms(hit["_source"], key, KEY_LANE), lanes)
        used = [(key, lane) for key in counts for lane in ORDER_LANES if lane in counts[key]]
        ends = self._aggregate(
            matching,
            [
                _top(key, [lane], [{"_key": way}], 1)
                for key, lane in used
                for way in ("asc", "desc")
            ],
        )
        extents: dict[str, dict[Lane, Extent]] = {key: {} for key in counts}
        for key, lane in used:
            if terms := [found.term for end in islice(ends, 2) for found in _buckets(key, end)]:
                extents[key][lane] = Extent(counts[key][lane], min(terms), max(terms))
        return {key: KeyUse(counts[key][""], extents[key]) for key in counts if "" in counts[key]}

    def _documents(self, tree: Node) -> Json:
        return of_kind("document", *self.compile(tree, "document"))

    def _numbers(self, kind: str, *queries: Json) -> BitMap:
        buckets = self._cluster.buckets(self._copy, of_kind(kind, *queries), "number")
        return BitMap(bucket["key"] for bucket in buckets)

    def _facets(self, matching: Json, query: Query) -> Iterator[Iterable[Bucket]]:
        if query.facet_limit > PAGE:
            return (self._every_term(matching, key) for key in query.facets)
        order: list[Json] = [{"_count": "desc"}, {"_key": "asc"}]
        size = max(query.facet_limit, 1)
        tops = [_top(key, FACET_LANES, order, size) for key in query.facets]
        found = self._aggregate(matching, tops, min(AT_ONCE, MAX_BUCKETS // (2 * size + 2)))
        return map(_buckets, query.facets, found)

    def _every_term(self, matching: Json, key: str) -> Iterator[Bucket]:
        short = "".join(FACET_LANES)
        for lanes, each in ((short, LOWEST), (short.upper(), LOWEST | EXAMPLE)):
            starts = sorted(start_of(key, lane) for lane in lanes)
            marks = [start_of(key)] if lanes == short else starts
            query = {"bool": {"filter": [matching, marked(*marks)]}}
            field = field_of(key)
            for found in self._cluster.buckets(
                self._copy, query, field, after=starts[0], each=each
            ):
                if not found["key"].startswith(tuple(starts)):  # the lanes' letters have no gap
                    break
                yield _bucket(key, found)

    def _aggregate(
        self, query: Json, aggregations: Sequence[Json], at_once: int = AT_ONCE
    ) -> Iterator[Json]:
        """Each has a `filter`. Only the documents that one of them wants are walked."""
        rest = iter(aggregations)
        while some := {f"a{at}": each for at, each in enumerate(islice(rest, at_once))}:
            wanted = {"bool": {"should": [each["filter"] for each in some.values()]}}
            body = {"size": 0, "query": {"bool": {"filter": [query, wanted]}}, "aggs": some}
            found = self._cluster.search(self._copy, body)["aggregations"]
            yield from (found[name] for name in some)


def _sort(query: Query, missing: str) -> list[Json]:
    order = "desc" if query.descending else "asc"
    if query.order_by is None:
        return [{"number": order}]
    params = {
        "field": field_of(query.order_by),
        "start": start_of(query.order_by),
        "lanes": "".join(ORDER_LANES),
        "sign": -1 if query.descending else 1,
        "missing": missing,
    }
    script = {"source": PLACE, "params": params}
    return [{"_script": {"type": "string", "order": order, "script": script}}, {"number": order}]


def _top(key: str, lanes: Sequence[Lane], order: Sequence[Json], size: int) -> Json:
    """The first short terms of the key in this order, and the first long ones."""

    def terms(letters: str) -> Json:
        include = f"{literal(start_of(key))}[{letters}].*"
        return {"field": field_of(key), "include": include, "order": order, "size": size}

    short, long = "".join(lanes), "".join(lanes).upper()
    return {
        "filter": marked(start_of(key)),
        "aggs": {
            "short": {"terms": terms(short), "aggs": LOWEST},
            "long": {
                "filter": marked(*(start_of(key, letter) for letter in long)),
                "aggs": {"long": {"terms": terms(long), "aggs": LOWEST | EXAMPLE}},
            },
        },
    }


def _buckets(key: str, top: Json) -> list[Bucket]:
    return [_bucket(key, each) for each in top["short"]["buckets"] + top["long"]["long"]["buckets"]]


def _bucket(key: str, found: Json) -> Bucket:
    at = len(start_of(key))
    lane, term = Lane(found["key"][at].lower()), found["key"][at + 1 :]
    if "example" in found:
        [hit] = found["example"]["hits"]["hits"]
        wholes = whole_terms(hit["_source"], stub(key), lane)
        term = next(whole for whole in wholes if entry(key, lane, whole) == found["key"])
    return Bucket(lane, term, found["doc_count"], int(found["lowest"]["value"]))
