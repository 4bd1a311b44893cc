"""Makes segments: from documents, and by merging others."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import Any

import numpy as np

from sluice.metadata.indexes.local.parts import Part
from sluice.metadata.indexes.local.segments import Segment, column_name
from sluice.metadata.indexes.local.strings import Array, encode
from sluice.metadata.indexes.records import Record
from sluice.metadata.values.fields import field_for
from sluice.metadata.values.reading import read_value, values_of

# Bounds the time and the memory of a merge.
LARGEST = 96 * 1024 * 1024


def build(records: Sequence[Record]) -> Part:
    # Most values repeat, so each is read once. Its class tells true from 1.
    holders: dict[tuple[str, Any, bool, str, type], list[int]] = defaultdict(list)
    for at, (document, code, _) in enumerate(records):
        for key, value, in_list in values_of(document, code):
            holders[key, value, in_list, code, value.__class__].append(at)
    declared = {record.source_code: record.fields for record in records}
    columns: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(dict)
    for (key, value, in_list, code, _), documents in holders.items():
        for lane, term in read_value(key, value, in_list, field_for(key, declared[code])):
            column = columns[key, lane]
            if term in column:
                column[term] += documents
            else:
                column[term] = documents.copy()
    return pack([record.document.number for record in records], columns)


def pack(
    numbers: Sequence[int], columns: Mapping[tuple[str, str], Mapping[str, Collection[int]]]
) -> Part:
    """Each key and lane has terms, and each term the places of its documents in `numbers`."""
    names, first_terms = [], [0]
    terms: list[bytes] = []
    postings: list[Collection[int]] = []
    for name in sorted(columns):
        column = columns[name]
        ordered = sorted(column)
        names.append(column_name(*name))
        terms += map(encode, ordered)
        holders = map(column.__getitem__, ordered)
        postings += [each if len(each) == 1 else sorted(set(each)) for each in holders]
        first_terms.append(len(terms))
    starts = list(accumulate(map(len, postings), initial=0))
    flat = list(chain.from_iterable(postings))
    return Part.of(Segment.pack(numbers, names, first_terms, terms, starts, flat))


def compact(parts: Sequence[Part], eagerness: float) -> list[Part]:
    """Merges a part with all smaller ones if it weighs no more than `eagerness` times those.

    More eagerness leaves fewer parts for a filter to visit, and merges each document more often.
    """
    parts = [merge([part]) if 2 * part.count < len(part.segment) else part for part in parts]
    while True:
        small = sorted((part for part in parts if part.weight < LARGEST / 2), key=_weight)
        totals = list(accumulate(map(_weight, small)))
        due = [
            at
            for at in range(1, len(small))
            if small[at].weight <= eagerness * totals[at - 1] or totals[at] > LARGEST
        ]
        if not due:
            return parts
        chosen = [small[at] for at in range(due[-1] + 1) if totals[at] <= LARGEST]
        parts = [part for part in parts if part not in chosen] + [merge(chosen)]


def merge(parts: Sequence[Part]) -> Part:
    masks = [part.everything() for part in parts]
    numbers = np.sort(
        np.concatenate([p.segment.numbers[m] for p, m in zip(parts, masks, strict=True)])
    )
    names, first_terms, terms, renumbered = _join_terms([part.segment for part in parts])

    # Each posting as one integer, its term above its document, so that one sort orders both.
    pairs = []
    for part, alive, new_terms in zip(parts, masks, renumbered, strict=True):
        segment = part.segment
        own = np.repeat(np.array(new_terms, np.int64) << 32, np.diff(segment.starts))
        own |= numbers.searchsorted(segment.numbers).take(segment.postings)
        pairs.append(own if part.alive is None else own[alive.take(segment.postings)])
    joined = np.concatenate(pairs)
    del pairs
    joined.sort(kind="stable")  # which makes use of the sorted runs

    starts = joined.searchsorted(np.arange(len(terms) + 1) << 32)
    used = starts[1:] > starts[:-1]  # a term whose documents are all gone is left out
    firsts = np.concatenate([[0], used.cumsum()])[first_terms]
    filled = firsts[1:] > firsts[:-1]
    segment = Segment.pack(
        numbers,
        list(compress(names, filled.tolist())),
        _edges(firsts, filled),
        list(compress(terms, used.tolist())),
        _edges(starts, used),
        joined.astype(np.uint32),
    )
    return Part.of(segment)


def _join_terms(
    segments: Sequence[Segment],
) -> tuple[list[bytes], list[int], list[bytes], list[list[int]]]:
    """The columns and terms of all, and where each segment's terms stand among them."""
    columns: dict[bytes, list[tuple[int, int, int]]] = defaultdict(list)
    for owner, segment in enumerate(segments):
        first = segment.first_terms.tolist()
        for at, name in enumerate(segment.names.between(0, len(segment.names))):
            columns[name].append((owner, first[at], first[at + 1]))
    names, first_terms = sorted(columns), [0]
    terms: list[bytes] = []
    renumbered: list[list[int]] = [[] for _ in segments]
    for name in names:
        runs = [segments[owner].terms.between(low, high) for owner, low, high in columns[name]]
        distinct = dict.fromkeys(sorted(chain.from_iterable(runs)))
        places = dict(zip(distinct, range(len(terms), len(terms) + len(distinct)), strict=True))
        for (owner, _, _), run in zip(columns[name], runs, strict=True):
            renumbered[owner] += map(places.__getitem__, run)
        terms += distinct
        first_terms.append(len(terms))
    return names, first_terms, terms, renumbered


def _edges(edges: Array, kept: Array) -> Array:
    return np.concatenate([edges[:-1][kept], edges[-1:]])


def _weight(part: Part) -> float:
    return part.weight
