"""BM25 and cosines over a stack of segments, among the rows that a filter allows."""

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap

from sluice.ingestion.embedding.base import Floats
from sluice.metadata.search.index import K1, B, Hit, Hits, PassageQuery, idf
from sluice.metadata.search.local.postings import term_keys
from sluice.metadata.search.local.segments import space
from sluice.metadata.search.local.stack import Stack
from sluice.metadata.search.local.vectors import Probe

# Up to this many allowed passages, the query is compared with the vector of each.
EXACT_ROWS = 200_000
# Past it, only with this share of each segment, chosen by sign bits.
SHORTLIST = 0.01
NO_COSINE = -2.0

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def find(stack: Stack, numbers: AbstractBitMap, query: PassageQuery) -> Hits:
    if not len(stack):
        return Hits(hits=[], passages=0, frequencies={})
    allowed = stack.rows_of(numbers)
    bm25, frequencies = _bm25(stack, query)
    bm25 *= allowed
    rows = _best(bm25, query.depth, above=0)
    if query.vector is None:
        cosines = [NO_COSINE] * len(rows)
    else:
        rows, found = _add_nearest(stack, allowed, query, rows)
        cosines = found.tolist()
    hits = [
        Hit(id_, number, score, None if cosine == NO_COSINE else cosine)
        for id_, number, score, cosine in zip(
            stack.ids[rows].tolist(),
            stack.numbers[rows].tolist(),
            bm25[rows].tolist(),
            cosines,
            strict=True,
        )
    ]
    return Hits(hits=hits, passages=len(stack), frequencies=frequencies)


def _bm25(stack: Stack, query: PassageQuery) -> tuple[Floats, dict[str, int]]:
    scores = np.zeros(len(stack), np.float32)
    if not query.terms:
        return scores, {}
    keys = term_keys(query.terms)
    spans = [segment.postings.spans(keys) for segment in stack.segments]
    frequencies = np.sum([ends - starts for starts, ends in spans], axis=0).tolist()
    weights = np.array([idf(frequency, len(stack)) for frequency in frequencies], np.float32)
    for (segment, place), (starts, ends) in zip(stack, spans, strict=True):
        entries = list(map(slice, starts.tolist(), ends.tolist()))
        rows = np.concatenate([segment.postings.rows[e] for e in entries], dtype=np.intp)
        counts = np.concatenate([segment.postings.counts[e] for e in entries], dtype=np.float32)
        damping = segment.lengths.take(rows)
        damping *= K1 * B / stack.mean_length
        damping += K1 * (1 - B)
        damping += counts
        counts /= damping
        counts *= weights.repeat(ends - starts)
        np.add.at(scores[place], rows, counts)
    return scores, dict(zip(query.terms, frequencies, strict=True))


def _add_nearest(
    stack: Stack, allowed: Mask, query: PassageQuery, by_keyword: Rows
) -> tuple[Rows, Floats]:
    """The nearest rows together with those found by keyword, and the cosine of each."""
    assert query.vector is not None
    probe = Probe(query.vector)
    name = space(query.embedder, len(query.vector))
    exact = np.count_nonzero(allowed) <= EXACT_ROWS
    wanted = np.zeros(len(stack), np.bool_)
    wanted[by_keyword] = True
    cosines = np.full(len(stack), NO_COSINE, np.float32)
    for segment, place in stack:
        if (vectors := segment.vectors.get(name)) is None:
            continue
        embedded = slice(None) if len(vectors.rows) == len(segment) else vectors.rows
        chosen = allowed[place][embedded]
        count = np.count_nonzero(chosen)
        size = max(int(SHORTLIST * len(chosen)), 10 * query.depth)
        if not exact and count > 4 * size:
            chosen = vectors.shortlist(probe, chosen, size) | wanted[place][embedded]
        elif count > len(chosen) // 3:  # reading them all is quicker than picking
            cosines[place][embedded] = np.where(chosen, vectors.cosines(probe), NO_COSINE)
            continue
        places = np.flatnonzero(chosen)
        cosines[place][vectors.rows[places]] = vectors.cosines(probe, places)
    rows = np.union1d(by_keyword, _best(cosines, query.depth, above=NO_COSINE))
    return rows, cosines[rows]


def _best(scores: Floats, count: int, *, above: float) -> Rows:
    """The rows with the highest scores."""
    floor = above
    if (width := 16 * count) < len(scores):
        # Each column's highest is some row's score, so at least `count` rows reach this floor.
        highest = scores[: len(scores) // width * width].reshape(-1, width).max(axis=0)
        floor = np.partition(highest, -count)[-count]
    rows = np.flatnonzero(scores >= floor if floor > above else scores > above)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
