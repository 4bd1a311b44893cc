"""The vectors closest to a query's, among the rows that a filter allows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluice.ingestion.embedding.base import Floats
from sluice.metadata.search.local.segments import space
from sluice.metadata.search.local.stack import Allowed, Stack
from sluice.metadata.search.local.vectors import Probe, Vectors

# Up to this many allowed passages, the query is compared with the vector of each.
EXACT_ROWS = 150_000
# Past it, first with this share of them, chosen by sign bits.
SHORTLIST = 0.005
# Then with all whose bits differ by no more than those of the tenth best, plus 2.5 standard
# deviations of chance. That is this many times the root of the dimensions.
MARGIN = 1.0

Rows = NDArray[np.intp]


class Part(NamedTuple):
    """The allowed vectors of a segment."""

    vectors: Vectors
    first: int  # the segment's first row in the stack
    chosen: NDArray[np.bool_]
    size: int


class Neighbours:
    def __init__(self, stack: Stack, allowed: Allowed, vector: Floats, embedder: str) -> None:
        self._probe = Probe(vector)
        self._parts = []
        for (segment, place), count in zip(stack, allowed.counts, strict=True):
            if count and (vectors := segment.vectors.get(space(embedder, len(vector)))):
                chosen = allowed.mask[place]
                if len(vectors.rows) < len(segment):
                    chosen = chosen[vectors.rows]
                    count = int(np.count_nonzero(chosen))
                self._parts.append(Part(vectors, place.start, chosen, count))
        self.count = sum(part.size for part in self._parts)

    def nearest(self, depth: int) -> Rows:
        if not self.count:
            return np.empty(0, np.intp)
        found = self._exact(depth) if self.count <= EXACT_ROWS else self._shortlisted(depth)
        rows, cosines = map(np.concatenate, zip(*found, strict=True))
        return rows[best(cosines, depth)]

    def cosines(self, rows: Rows) -> Floats:
        """Of these allowed rows, given in order. NaN for one without a vector."""
        cosines = np.full(len(rows), np.nan, np.float32)
        for vectors, first, _, _ in self._parts:
            places = vectors.rows.searchsorted(rows - first)
            there = vectors.rows.take(places, mode="clip") == rows - first
            cosines[there] = vectors.cosines(self._probe, places[there])
        return cosines

    def _exact(self, depth: int) -> list[tuple[Rows, Floats]]:
        found = []
        for part in self._parts:
            if part.size > len(part.chosen) // 3:  # reading them all is quicker than picking
                cosines = part.vectors.cosines(self._probe)
                if part.size < len(part.chosen):
                    cosines -= ~part.chosen * np.float32(4)
                places = best(cosines, depth)
                found.append((part.vectors.rows[places] + part.first, cosines[places]))
            else:
                found.append(self._compare(part, part.chosen.nonzero()[0]))
        return found

    def _shortlisted(self, depth: int) -> list[tuple[Rows, Floats]]:
        found, passes, seen = [], [], []
        for part in self._parts:
            distances = part.vectors.distances(self._probe, part.chosen)
            size = min(max(int(SHORTLIST * part.size), 2 * depth, 200), part.size)
            reach = int(np.partition(distances, size - 1)[size - 1]) if size else -1
            places = (distances <= reach).nonzero()[0]
            found.append(self._compare(part, places))
            seen.append(distances[places])
            passes.append((part, distances, reach))
        order = best(np.concatenate([cosines for _, cosines in found]), 15)
        tenth = np.median(np.concatenate(seen)[order[len(order) // 3 :]])
        needed = int(tenth + MARGIN * math.sqrt(len(self._probe.vector)))
        for part, distances, reach in passes:
            if needed > reach:
                further = (distances > reach) & (distances <= needed)
                found.append(self._compare(part, further.nonzero()[0]))
        return found

    def _compare(self, part: Part, places: Rows) -> tuple[Rows, Floats]:
        return part.vectors.rows[places] + part.first, part.vectors.cosines(self._probe, places)


def best(scores: Floats, count: int, *, above: float = -2) -> Rows:
    """The places of the highest scores, the highest first."""
    if not count:
        return np.empty(0, np.intp)
    floor = above
    if (width := max(16 * count, 1024)) < len(scores):
        # Each column's highest is some row's score, so at least `count` rows reach this floor.
        highest = scores[: len(scores) // width * width].reshape(-1, width).max(axis=0)
        floor = np.partition(highest, -count)[-count]
    rows = (scores >= floor if floor > above else scores > above).nonzero()[0]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
