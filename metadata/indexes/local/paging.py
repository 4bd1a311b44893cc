"""The first matching documents of one part, in a query's order."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from sluice.metadata.indexes.base import Place, Query
from sluice.metadata.indexes.local.segments import Segment
from sluice.metadata.indexes.local.strings import Array, decode, encode
from sluice.metadata.values.reading import ORDER_LANES


def page(segment: Segment, mask: Array, query: Query) -> list[Place]:
    places: list[Place] = []
    if query.order_by is not None:
        mask = mask.copy()
        places += islice(_with_value(segment, mask, query.order_by, query), query.limit)
    if wanted := query.limit - len(places):
        places += [Place(None, number) for number in _by_number(segment, mask, query, wanted)]
    return places


def _with_value(segment: Segment, mask: Array, key: str, query: Query) -> Iterator[Place]:
    """Walks the key's postings, and takes each document out of the mask when it is first met."""
    lanes, step = segment.lanes(key), -1 if query.descending else 1
    for lane in ORDER_LANES[::step]:
        if lane not in lanes:
            continue
        low, high = (int(segment.starts[term]) for term in lanes[lane])
        if query.after:
            cut = _cut(segment, lane, lanes[lane], query.after, query.descending)
            mask[segment.postings[slice(cut, high) if query.descending else slice(low, cut)]] = 0
            low, high = (low, cut) if query.descending else (cut, high)
        postings = segment.postings[low:high][::step]
        for start, window in windows(postings):
            for at in np.flatnonzero(mask.take(window)).tolist():
                if mask[document := window[at]]:
                    mask[document] = False
                    place = high - 1 - start - at if query.descending else low + start + at
                    term = int(segment.starts.searchsorted(np.uint32(place), "right")) - 1
                    yield Place(lane + decode(segment.terms[term]), int(segment.numbers[document]))


def _cut(
    segment: Segment, lane: str, terms: tuple[int, int], after: Place, descending: bool
) -> int:
    """Where the cursor falls among the lane's postings."""
    first, last = terms
    if after.value is None:
        return int(segment.starts[first if descending else last])
    if after.value[:1] != lane:
        return int(segment.starts[first if after.value[:1] < lane else last])
    term = encode(after.value[1:])
    at = segment.terms.seek(term, first, last)
    if at == last or segment.terms[at] != term:
        return int(segment.starts[at])
    documents = segment.between(at, at + 1)
    edge = np.uint32(_edge(segment, after, descending))
    return int(segment.starts[at]) + int(documents.searchsorted(edge))


def _edge(segment: Segment, after: Place, descending: bool) -> int:
    number = np.uint32(after.number)
    return int(segment.numbers.searchsorted(number, "left" if descending else "right"))


def _by_number(segment: Segment, mask: Array, query: Query, wanted: int) -> list[int]:
    numbers = segment.numbers
    if query.after and query.after.value is None:
        edge = _edge(segment, query.after, query.descending)
        rest = slice(edge) if query.descending else slice(edge, None)
        mask, numbers = mask[rest], numbers[rest]
    if query.descending:
        mask, numbers = mask[::-1], numbers[::-1]
    found: list[int] = []
    for start, window in windows(mask):
        found += numbers[start:][window.nonzero()[0][: wanted - len(found)]].tolist()
        if len(found) == wanted:
            break
    return found


def windows(array: Array) -> Iterator[tuple[int, Array]]:
    """Ever longer ones, since a page is mostly found near the start."""
    start, size = 0, 2048
    while start < len(array):
        yield start, array[start : start + size]
        start, size = start + size, size * 8
