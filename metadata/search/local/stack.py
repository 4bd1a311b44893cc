"""Segments on top of each other, the oldest first, and when to merge them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap

from sluice.ingestion.embedding.base import Floats
from sluice.metadata.search.index import K1, B
from sluice.metadata.search.local.segments import Segment

# Larger segments would search little faster, and keep a worker too long when they are merged.
MAX_ROWS = 1 << 17
# A segment is written again when this share of its rows has been replaced.
MAX_DEAD = 0.25
RECENT = 8
FEW = 30  # at most one document in so many


class Allowed(NamedTuple):
    mask: NDArray[np.bool_]
    counts: list[int]  # in each segment
    few: NDArray[np.intp] | None  # the rows themselves, if they are few


class Stack:
    """Rows count on from one segment to the next."""

    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self.segments = tuple(segments)
        self._firsts = list(accumulate(map(len, self.segments), initial=0))
        self._recent: list[tuple[object, Allowed]] = []

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[tuple[Segment, slice]]:
        return zip(self.segments, map(slice, self._firsts, self._firsts[1:]), strict=True)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        return np.concatenate([segment.ids for segment in self.segments])

    @cached_property
    def numbers(self) -> NDArray[np.intp]:
        return np.concatenate([segment.numbers for segment in self.segments], dtype=np.intp)

    @cached_property
    def damping(self) -> Floats:
        """What BM25 adds to a term's count in each row, to divide by."""
        lengths = np.concatenate([segment.lengths for segment in self.segments])
        lengths *= K1 * B / (float(lengths.mean()) or 1)
        lengths += K1 * (1 - B)
        return lengths

    @cached_property
    def _past_last_number(self) -> int:
        return int(self.numbers.max(initial=0)) + 1

    @cached_property
    def live(self) -> NDArray[np.bool_]:
        """The rows that no later segment replaces."""
        live = np.empty(len(self), np.bool_)
        current = np.ones(self._past_last_number + 1, np.bool_)
        for segment, rows in reversed(list(self)):
            live[rows] = current.take(self.numbers[rows])
            current.put(segment.replaces, False, mode="clip")
        return live

    def rows_of(self, numbers: AbstractBitMap) -> Allowed:
        """The live rows of these documents."""
        wanted = np.frombuffer(numbers.to_array(), np.uint32)
        if len(wanted) > self._past_last_number // FEW:
            chosen = np.zeros(self._past_last_number + 1, np.bool_)
            chosen.put(wanted, True, mode="clip")
            mask = chosen.take(self.numbers) & self.live
            return Allowed(mask, [int(np.count_nonzero(mask[rows])) for _, rows in self], None)
        firsts, sizes = (column.take(wanted, mode="clip") for column in self._documents)
        few = np.repeat(firsts - (sizes.cumsum() - sizes), sizes)
        few += np.arange(len(few))
        few.sort()
        mask = np.zeros(len(self), np.bool_)
        mask[few] = True
        return Allowed(mask, np.diff(few.searchsorted(self._firsts)).tolist(), few)

    @cached_property
    def _documents(self) -> NDArray[np.int32]:
        """By number, the first of a document's live rows, which are neighbours, and how many."""
        rows = self.live.nonzero()[0]
        numbers = self.numbers[rows]
        starts = np.diff(numbers, prepend=-1).nonzero()[0]
        documents = np.zeros((2, self._past_last_number + 1), np.int32)
        documents[:, numbers[starts]] = rows[starts], np.diff(starts, append=len(rows))
        return documents

    def remembered(self, key: object, numbers: Callable[[], AbstractBitMap]) -> Allowed:
        """Like `rows_of`, keeping the last few by a key: most searches repeat a filter or scope."""
        recent = self._recent
        entry = next((each for each in recent if each[0] == key), None)
        entry = entry or (key, self.rows_of(numbers()))
        self._recent = [entry, *(each for each in recent if each is not entry)][:RECENT]
        return entry[1]

    @cached_property
    def sizes(self) -> list[int]:
        """How many live rows each segment has."""
        return [int(np.count_nonzero(self.live[rows])) for _, rows in self]

    def plus(self, segment: Segment, fixed: int = 0) -> "Stack":
        """With the segment on top, and merged where that is due, but for the `fixed` oldest."""
        if not len(segment.replaces):
            return self
        stack = Stack([*self.segments, segment])
        while due := stack._due_for_merging(fixed):
            stack = stack._merged(*due)
        return stack

    def _merged(self, start: int, stop: int) -> "Stack":
        """With these neighbours made one, and their replaced rows left out."""
        run = list(self)[start:stop]
        replaces = np.unique(np.concatenate([segment.replaces for segment, _ in run]))
        joined = Segment.join(
            [segment.only(self.live[rows]) for segment, rows in run],
            replaces if start else replaces[:0],
        )
        return Stack([*self.segments[:start], joined, *self.segments[stop:]])

    def _due_for_merging(self, first: int) -> tuple[int, int] | None:
        """The next segments to merge, among those from `first` on.

        One joins its successors once they are half its size. So there are few segments, and a row
        is copied only a few times however many come after it.
        """
        sizes = self.sizes
        for last in reversed(range(first, len(sizes))):
            start, total = last, sizes[last]
            while start > first and sizes[start - 1] <= min(2 * total + 64, MAX_ROWS - total):
                start -= 1
                total += sizes[start]
            if start < last or sizes[last] < (1 - MAX_DEAD) * len(self.segments[last]):
                return start, last + 1
        return None
