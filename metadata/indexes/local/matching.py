"""Evaluates a tree on one part, to a mask over its documents."""

from functools import lru_cache

import numpy as np

from sluice.metadata.filters.tree import And, Equals, Holds, Node, Not, Or, Present, Within
from sluice.metadata.indexes.local.parts import Part
from sluice.metadata.indexes.local.segments import Segment
from sluice.metadata.indexes.local.strings import END, Array, encode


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
    if isinstance(node, And | Not):
        mask = _all(segment, node) if isinstance(node, And) else _none(segment, node)
        if mask is None or into is None:
            return into if mask is None else mask
        into |= mask
        return into
    for postings in _postings(segment, node):
        if into is None:
            into = np.zeros(len(segment), bool)
        into[postings.astype(np.intp)] = True
    return into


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


def _postings(segment: Segment, leaf: Equals | Within | Holds | Present) -> list[Array]:
    if isinstance(leaf, Present):
        return segment.under(leaf.key)
    if not (column := segment.lanes(leaf.key).get(leaf.lane)):
        return []
    terms, (first, last) = segment.terms, column
    if isinstance(leaf, Equals):
        return segment.of_terms(terms.equal(_encoded(leaf.terms), first, last))
    if isinstance(leaf, Within):
        spans = [
            (encode(low or ""), END if high is None else encode(high)) for low, high in leaf.spans
        ]
    elif leaf.where == "start":
        spans = [(encode(leaf.text), encode(leaf.text) + END)]
    else:
        needle = encode(leaf.text) + (END if leaf.where == "end" else b"")
        return segment.of_terms(terms.holding(needle, first, last))
    found = []
    for low, high in spans:
        start = terms.seek(low, first, last) if low else first
        end = last if high == END else terms.seek(high, start, last)
        if start < end:
            found.append(segment.between(start, end))
    return found


@lru_cache(maxsize=8)  # each part asks for the same
def _encoded(terms: frozenset[str]) -> frozenset[bytes]:
    return frozenset(map(encode, terms))
