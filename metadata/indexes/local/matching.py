"""Evaluates a tree on one part, to a mask over its documents."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from sluice.metadata.filters.tree import And, Equals, Node, Not, Or, Present, Span, Within
from sluice.metadata.indexes.local.parts import Part
from sluice.metadata.indexes.local.segments import Column, Segment
from sluice.metadata.indexes.local.strings import END, Array, encode

_FEW = 1000


def match(part: Part, tree: Node) -> Array | None:
    """A mask that is the caller's to change, or None where plainly nothing matches."""
    mask = _mask(part.segment, tree)
    if mask is not None and part.alive is not None:
        mask &= part.alive
    return mask


def _mask(segment: Segment, node: Node, into: Array | None = None) -> Array | None:
    """The node's documents, added to those of `into`."""
    if isinstance(node, Or):
        for child in node.children:
            into = _mask(segment, child, into)
        return into
    if isinstance(node, And):
        return _either(into, _all(segment, node))
    if isinstance(node, Not):
        return _either(into, _none(segment, node))
    if isinstance(node, Present):
        return _marked(segment, segment.under(node.key), into)
    if not (column := segment.lanes(node.key).get(node.lane)):
        return into
    if isinstance(node, Within):
        return _in_ranges(segment, column, _ranges(segment, column, node.spans), into)
    if isinstance(node, Equals):
        terms: Sequence[int] | Array = segment.terms.equal(_encoded(node.terms), *column)
    elif node.where == "start":
        low = segment.terms.seek(encode(node.text), *column)
        high = segment.terms.seek(encode(node.text) + END, low, column[1])
        return _in_ranges(segment, column, [(low, high)], into)
    else:
        terms = segment.holding(column, encode(node.text) + (END if node.where == "end" else b""))
    if len(terms) > 8:
        return _marked(segment, [segment.of_terms(terms)], into)
    return _in_ranges(segment, column, [(int(term), int(term) + 1) for term in terms], into)


def _all(segment: Segment, node: And) -> Array | None:
    mask = None
    for child in node.children:
        if (other := _mask(segment, child)) is None:
            return None
        mask = other if mask is None else np.logical_and(mask, other, out=mask)
    return np.ones(len(segment), bool) if mask is None else mask


def _none(segment: Segment, node: Not) -> Array:
    mask = _mask(segment, node.child)
    return np.ones(len(segment), bool) if mask is None else np.logical_not(mask, out=mask)


def _ranges(segment: Segment, column: Column, spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    first, last = column
    for low, high in spans:
        start = first if low is None else segment.terms.seek(encode(low), first, last)
        yield start, last if high is None else segment.terms.seek(encode(high), start, last)


def _in_ranges(
    segment: Segment, column: Column, ranges: Iterable[tuple[int, int]], into: Array | None
) -> Array | None:
    for low, high in ranges:
        if low == high:
            continue
        postings = segment.between(low, high)
        # Comparing every document's rank is quicker than marking a tenth of them one by one.
        many = len(postings) > max(_FEW, len(segment) // 16)
        if many and (ranks := segment.ranks(column)) is not None:
            # What is below the range wraps round to above it.
            into = _either(into, ranks - (low - column[0] + 1) < high - low)
        else:
            into = _marked(segment, [postings], into)
    return into


def _marked(segment: Segment, postings: Iterable[Array], into: Array | None) -> Array | None:
    for documents in postings:
        if into is None:
            into = np.zeros(len(segment), bool)
        into[documents.astype(np.intp)] = True
    return into


def _either(into: Array | None, mask: Array | None) -> Array | None:
    if mask is None or into is None:
        return into if mask is None else mask
    into |= mask
    return into


@lru_cache(maxsize=8)  # each part asks for the same
def _encoded(terms: frozenset[str]) -> frozenset[bytes]:
    return frozenset(map(encode, terms))
