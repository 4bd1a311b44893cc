"""BM25 and cosines over a stack of segments, among the rows that a filter allows."""

import math

import numpy as np

from sluice.ingestion.embedding.base import Floats
from sluice.metadata.search.index import Hit, Hits, PassageQuery, idf
from sluice.metadata.search.local.nearest import Neighbours, best
from sluice.metadata.search.local.postings import term_keys
from sluice.metadata.search.local.stack import Allowed, Stack


def find(stack: Stack, allowed: Allowed, query: PassageQuery) -> Hits:
    bm25, frequencies = _bm25(stack, allowed, query)
    depth, few = query.depth if query.terms else 0, allowed.few
    rows = best(bm25, depth, above=0) if few is None else few[best(bm25[few], depth, above=0)]
    cosines, unembedded = [math.nan] * len(rows), False
    if query.vector is not None:
        neighbours = Neighbours(stack, allowed, query.vector, query.embedder)
        rows = np.union1d(rows, neighbours.nearest(query.depth))
        cosines = neighbours.cosines(rows).tolist()
        unembedded = neighbours.count < sum(allowed.counts)
    columns = (column[rows].tolist() for column in (stack.ids, stack.numbers, bm25))
    hits = [
        Hit(id_, number, score, None if math.isnan(cosine) else cosine)
        for id_, number, score, cosine in zip(*columns, cosines, strict=True)
    ]
    return Hits(hits=hits, passages=len(stack), frequencies=frequencies, unembedded=unembedded)


def _bm25(stack: Stack, allowed: Allowed, query: PassageQuery) -> tuple[Floats, dict[str, int]]:
    scores = np.zeros(len(stack), np.float32)
    if not query.terms:
        return scores, {}
    keys = term_keys(query.terms)
    spans = [segment.postings.spans(keys) for segment in stack.segments]
    frequencies = np.sum([ends - starts for starts, ends in spans], axis=0).tolist()
    idfs = np.array([idf(frequency, len(stack)) for frequency in frequencies], np.float32)
    for (segment, place), (starts, ends), count in zip(stack, spans, allowed.counts, strict=True):
        if not count:
            continue
        entries = list(map(slice, starts.tolist(), ends.tolist()))
        rows = np.concatenate([segment.postings.rows[e] for e in entries], dtype=np.intp)
        narrow = count < len(segment) // 8
        if narrow:
            kept = allowed.mask[place].take(rows).nonzero()[0]
            passed = (ends - starts).cumsum()
            terms = passed.searchsorted(kept, "right")
            rows, weights = rows[kept], idfs[terms]
            counts = segment.postings.counts[kept + (ends - passed)[terms]]
        else:
            counts = np.concatenate([segment.postings.counts[e] for e in entries])
            weights = idfs.repeat(ends - starts)
        damping = stack.damping[place].take(rows)
        damping += counts
        weights *= counts
        weights /= damping
        np.add.at(scores[place], rows, weights)
        if not narrow and count < len(segment):
            scores[place] *= allowed.mask[place]
    return scores, dict(zip(query.terms, frequencies, strict=True))
