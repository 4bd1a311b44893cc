"""Facets and the use of keys, over the matching documents of several parts."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, groupby

import numpy as np

from sluice.metadata.indexes.base import Bucket, Extent, KeyUse
from sluice.metadata.indexes.local.segments import Segment
from sluice.metadata.indexes.local.strings import Array, decode
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES, Lane

Matched = Sequence[tuple[Segment, Array]]


def facet(matched: Matched, key: str, limit: int) -> list[Bucket]:
    buckets = [bucket for lane in FACET_LANES for bucket in _commonest(matched, key, lane, limit)]
    return sorted(buckets, key=Bucket.rank)[:limit]


def _commonest(matched: Matched, key: str, lane: Lane, limit: int) -> list[Bucket]:
    totals: Counter[bytes] = Counter()
    examples: list[tuple[list[bytes], Array]] = []
    for segment, mask in matched:
        if column := segment.lanes(key).get(lane):
            first, last = column
            postings = segment.between(first, last)
            hits = np.flatnonzero(mask.take(postings))
            edges = hits.searchsorted(segment.starts[first : last + 1] - segment.starts[first])
            counts = np.diff(edges)
            used = np.flatnonzero(counts)
            terms, counts = segment.terms.at(used + first), counts[used]
            totals.update(terms)  # at C speed, which matters where most terms are unique
            many = counts > 1
            more = (counts[many] - 1).tolist()
            for term, count in zip(compress(terms, many.tolist()), more, strict=True):
                totals[term] += count
            examples.append((terms, segment.numbers[postings[hits[edges[used]]]]))
    if not totals:
        return []
    least = heapq.nlargest(limit, totals.values())[-1]
    chosen = [term for term, count in totals.items() if count > least]
    tied = (term for term, count in totals.items() if count == least)
    chosen += heapq.nsmallest(limit - len(chosen), tied)
    return [Bucket(lane, decode(term), totals[term], _example(examples, term)) for term in chosen]


def _example(examples: list[tuple[list[bytes], Array]], term: bytes) -> int:
    places = ((bisect_left(terms, term), terms, numbers) for terms, numbers in examples)
    return min(int(numbers[at]) for at, terms, numbers in places if terms[at : at + 1] == [term])


def key_uses(segment: Segment, mask: Array) -> Iterator[tuple[str, KeyUse]]:
    names = enumerate(map(decode, segment.names.between(0, len(segment.names))))
    for key, columns in groupby(names, lambda column: column[1][:-2]):
        if key[:1] == "$":
            continue
        lanes, holders = {}, []
        for at, name in columns:
            if (lane := Lane(name[-1])) not in ORDER_LANES:
                continue
            first, last = segment.first_terms[at : at + 2].tolist()
            postings = segment.between(first, last)
            if len(hits := np.flatnonzero(mask.take(postings))):
                ends = (hits[[0, -1]] + int(segment.starts[first])).astype(np.uint32)
                least, greatest = segment.starts.searchsorted(ends, "right").tolist()
                holders.append(postings[hits])
                lanes[lane] = Extent(
                    _distinct(holders[-1:], len(mask)),
                    decode(segment.terms[least - 1]),
                    decode(segment.terms[greatest - 1]),
                )
        if lanes:
            yield key, KeyUse(_distinct(holders, len(mask)), lanes)


def _distinct(holders: list[Array], size: int) -> int:
    documents = np.concatenate(holders)
    if len(documents) < 1000:
        return len(set(documents.tolist()))
    seen = np.zeros(size, bool)
    seen[documents] = True
    return int(np.count_nonzero(seen))
