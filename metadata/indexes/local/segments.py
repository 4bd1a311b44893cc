"""A segment: some documents' terms, in one buffer that never changes.

Its documents are counted from 0, in the order of their numbers. A column is one lane of one key.
Columns are sorted by name and terms within each column, and each term's postings (the documents
that have it) follow those of the term before. So any range of terms is one slice of the postings.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from sluice.metadata.indexes.local import strings
from sluice.metadata.indexes.local.strings import Array, Buffer, Strings

_HEADER = struct.Struct("<8Q")  # where each section ends


def column_name(key: str, lane: str) -> bytes:
    return strings.encode(f"{key}\0{lane}")


class Segment:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        edges = (_HEADER.size, *_HEADER.unpack_from(buffer))
        self.numbers, name_starts, self.first_terms, term_starts, self.starts, self.postings = (
            np.frombuffer(buffer, np.uint32, (end - start) // 4, start)
            for start, end in zip(edges[:6], edges[1:7], strict=True)
        )
        self.names = Strings(buffer, edges[6], name_starts)
        self.terms = Strings(buffer, edges[7], term_starts)
        self._lanes: dict[str, dict[str, tuple[int, int]]] = {}

    @classmethod
    def pack(
        cls,
        numbers: Sequence[int] | Array,
        names: Sequence[bytes],
        first_terms: Sequence[int] | Array,
        terms: Sequence[bytes],
        starts: Sequence[int] | Array,
        postings: Sequence[int] | Array,
    ) -> "Segment":
        """`first_terms` and `starts` have one more item at the end, for the total."""
        name_text, name_starts = strings.pack(names)
        term_text, term_starts = strings.pack(terms)
        numbers_, first_terms_, starts_, postings_ = (
            np.asarray(each, np.uint32).tobytes()
            for each in (numbers, first_terms, starts, postings)
        )
        sections = [numbers_, name_starts, first_terms_, term_starts, starts_, postings_]
        sections += [name_text, term_text]
        _, *ends = accumulate(map(len, sections), initial=_HEADER.size)
        return cls(b"".join([_HEADER.pack(*ends), *sections]))

    def __len__(self) -> int:
        return len(self.numbers)

    def lanes(self, key: str) -> dict[str, tuple[int, int]]:
        """The range of terms in each lane that the key has."""
        if (found := self._lanes.get(key)) is None:
            low, high = self._columns(strings.encode(f"{key}\0"))
            first = self.first_terms.data
            found = {chr(self.names[at][-1]): (first[at], first[at + 1]) for at in range(low, high)}
            if len(self._lanes) > 256 or len(key) > 256:
                self._lanes = {}
            self._lanes[key] = found
        return found

    def under(self, key: str) -> list[Array]:
        """The postings of the key, and of all that are nested under it."""
        ranges = (self._columns(strings.encode(key + mark)) for mark in "\0.")
        first = self.first_terms.data
        return [self.between(first[low], first[high]) for low, high in ranges if low < high]

    def between(self, low: int, high: int) -> Array:
        """The postings of a range of terms."""
        return self.postings[self.starts[low] : self.starts[high]]

    def of_terms(self, terms: Sequence[int] | Array) -> list[Array]:
        if len(terms) <= 16:
            return [self.between(term, term + 1) for term in terms]
        chosen = np.asarray(terms)
        starts = self.starts[chosen].astype(np.intp)
        sizes = self.starts[chosen + 1] - starts
        ends = sizes.cumsum()
        return [self.postings[np.repeat(starts - (ends - sizes), sizes) + np.arange(ends[-1])]]

    def _columns(self, prefix: bytes) -> tuple[int, int]:
        low = self.names.seek(prefix, 0, len(self.names))
        return low, self.names.seek(prefix + strings.END, low, len(self.names))
