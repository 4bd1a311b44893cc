"""An inverted index in four arrays: for each term, the rows that hold it and how often."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

MAX_COUNT = 255  # BM25 is saturated long before


def term_keys(terms: Sequence[str]) -> NDArray[np.uint64]:
    """Terms are kept as 64-bit hashes, which NumPy can sort and search."""
    digests = [blake2b(term.encode(), digest_size=8).digest() for term in terms]
    return np.frombuffer(b"".join(digests), np.uint64)


class Postings(NamedTuple):
    keys: NDArray[np.uint64]  # ascending
    starts: NDArray[np.int64]  # where each key's entries start, and where the last ones end
    rows: NDArray[np.uint32]  # ascending within a key
    counts: NDArray[np.uint8]

    @classmethod
    def build(cls, passages: Sequence[Sequence[str]]) -> Self:
        terms = list(chain.from_iterable(passages))
        distinct = list(set(terms))
        keys, ranks = np.unique(term_keys(distinct), return_inverse=True)
        rank_of = dict(zip(distinct, ranks.tolist(), strict=True))
        pairs = np.fromiter(map(rank_of.__getitem__, terms), np.int64, len(terms)) << 32
        pairs |= np.repeat(np.arange(len(passages)), [len(passage) for passage in passages])
        pairs, counts = np.unique(pairs, return_counts=True)
        return cls(
            keys,
            np.searchsorted(pairs, np.arange(len(keys) + 1) << 32),
            pairs.astype(np.uint32),
            np.minimum(counts, MAX_COUNT).astype(np.uint8),
        )

    @classmethod
    def join(cls, parts: Sequence[Self], sizes: Sequence[int]) -> Self:
        """One after the other, each having that many rows. Entries are placed, not sorted."""
        keys = np.unique(np.concatenate([part.keys for part in parts]))
        places = [np.searchsorted(keys, part.keys) for part in parts]
        totals = np.zeros(len(keys) + 1, np.int64)
        for part, place in zip(parts, places, strict=True):
            totals[place + 1] += np.diff(part.starts)
        starts = np.cumsum(totals)
        rows, counts = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint8)
        free, first = starts.copy(), 0
        for part, place, size in zip(parts, places, sizes, strict=True):
            lengths = np.diff(part.starts)
            to = np.repeat(free[place] - part.starts[:-1], lengths)
            to += np.arange(len(to))
            rows[to], counts[to] = part.rows + first, part.counts
            free[place] += lengths
            first += size
        return cls(keys, starts, rows, counts)

    def only(self, kept: NDArray[np.bool_]) -> "Postings":
        """Without the other rows, and numbered anew."""
        staying = np.flatnonzero(kept.take(self.rows))
        starts = np.searchsorted(staying, self.starts)
        used = np.diff(starts) > 0
        return Postings(
            self.keys[used],
            starts[np.append(used, True)],
            (np.cumsum(kept) - 1).astype(np.uint32).take(self.rows.take(staying)),
            self.counts.take(staying),
        )

    def spans(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where the entries of each key start and end."""
        return (
            self.starts[self.keys.searchsorted(keys)],
            self.starts[self.keys.searchsorted(keys, "right")],
        )
