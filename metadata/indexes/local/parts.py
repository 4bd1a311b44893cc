"""A part is a segment less the documents that have changed since. Each document is in one part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sluice.metadata.indexes.local.segments import Segment
from sluice.metadata.indexes.local.strings import Array


@dataclass(frozen=True, eq=False)
class Part:
    segment: Segment
    count: int
    alive: Array | None = None  # a mask over the segment's documents; None if all are
    file: tuple[str, int, int] | None = None  # its name, size and time, once it is saved

    @classmethod
    def of(cls, segment: Segment) -> "Part":
        return cls(segment, len(segment))

    @property
    def weight(self) -> float:
        """About the bytes that it would take once merged."""
        return len(self.segment.buffer) * self.count / len(self.segment)

    def everything(self) -> Array:
        return np.ones(len(self.segment), bool) if self.alive is None else self.alive.copy()

    def without(self, numbers: Sequence[int]) -> "Part":
        """`numbers` is ascending, and not empty."""
        own = self.segment.numbers
        if numbers[0] > own.data[-1] or numbers[-1] < own.data[0]:
            return self
        wanted = np.array(numbers, np.uint32)
        places = own.searchsorted(wanted)
        places = places[own.take(places, mode="clip") == wanted]
        if self.alive is not None:
            places = places[self.alive[places]]
        if not len(places):
            return self
        alive = self.everything()
        alive[places] = False
        return replace(self, count=self.count - len(places), alive=alive)
