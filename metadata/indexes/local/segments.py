"""A segment: some documents' terms, in one buffer that never changes.

Its documents are counted from 0, in the order of their numbers. A column is one lane of one key.
Columns are sorted by name and terms within each column, and each term's postings (the documents
that have it) follow those of the term before. So any range of terms is one slice of the postings.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from sluice.metadata.indexes.local import sketches, strings
from sluice.metadata.indexes.local.strings import Array, Buffer, Strings
from sluice.metadata.values.reading import ORDER_LANES, Lane

Column = tuple[int, int]  # its first term, and the one after its last
_HEADER = struct.Struct("<10Q")  # where each section ends: 7 of integers, then 3 of bytes


def column_name(key: str, lane: str) -> bytes:
    return strings.encode(f"{key}\0{lane}")


class Segment:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        edges = (_HEADER.size, *_HEADER.unpack_from(buffer))
        arrays = [
            np.frombuffer(buffer, np.uint32, (end - start) // 4, start)
            for start, end in zip(edges[:7], edges[1:8], strict=True)
        ]
        self.numbers, self.first_terms, self.starts, self.postings = arrays[:4]
        self.names = Strings(buffer, edges[7], arrays[4])
        self.terms = Strings(buffer, edges[8], arrays[5])
        self._sketches = {}  # by the first term of the column
        start = edges[9]
        for first, rows, width in arrays[6].reshape(-1, 3).tolist():
            self._sketches[first] = np.ndarray((rows, width), np.uint8, buffer, start)
            start += rows * width
        self._lanes: dict[str, dict[str, Column]] = {}
        self._ranks: dict[Column, Array | None] = {}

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
        drawn = _sketches(names, first_terms, term_text, term_starts)
        shapes = [(first, *rows.shape) for first, rows in drawn.items()]
        arrays = (numbers, first_terms, starts, postings, name_starts, term_starts, shapes)
        sections = [np.asarray(each, np.uint32).tobytes() for each in arrays]
        sections += [name_text, term_text, b"".join(rows.tobytes() for rows in drawn.values())]
        _, *ends = accumulate(map(len, sections), initial=_HEADER.size)
        return cls(b"".join([_HEADER.pack(*ends), *sections]))

    def __len__(self) -> int:
        return len(self.numbers)

    def lanes(self, key: str) -> dict[str, Column]:
        """The range of terms in each lane that the key has."""
        if (found := self._lanes.get(key)) is None:
            low, high = self._columns(strings.encode(f"{key}\0"))
            first = self.first_terms.data
            found = {chr(self.names[at][-1]): (first[at], first[at + 1]) for at in range(low, high)}
            if len(self._lanes) > 256 or len(key) > 256:
                self._lanes = {}
            self._lanes[key] = found
        return found

    def under(self, key: str) -> Iterator[Array]:
        """The postings of the key, and of all that are nested under it."""
        for lane, column in self.lanes(key).items():
            if lane in ORDER_LANES:
                yield self.between(*column)
        low, high = self._columns(strings.encode(f"{key}."))
        if low < high:
            yield self.between(self.first_terms[low], self.first_terms[high])

    def holding(self, column: Column, needle: bytes) -> Sequence[int] | Array:
        if (rows := self._sketches.get(column[0])) is not None:
            # Looking at one term takes as long as scanning a thousand bytes.
            most = 16 + self.terms.bytes_between(*column) // 1000
            if (chosen := sketches.candidates(rows, needle, most)) is not None:
                return self.terms.holding_among(needle, chosen + column[0])
        return self.terms.holding(needle, *column)

    def ranks(self, column: Column) -> Array | None:
        """Each document's term in the column, from 1, or 0. None if any document has several."""
        if column not in self._ranks:
            first, last = column
            ranks = np.zeros(len(self), np.min_scalar_type(last - first))
            postings, sizes = self.between(first, last), np.diff(self.starts[first : last + 1])
            ranks[postings] = np.arange(1, last - first + 1, dtype=ranks.dtype).repeat(sizes)
            self._ranks[column] = ranks if np.count_nonzero(ranks) == len(postings) else None
        return self._ranks[column]

    def between(self, low: int, high: int) -> Array:
        """The postings of a range of terms."""
        return self.postings[self.starts[low] : self.starts[high]]

    def of_terms(self, terms: Sequence[int] | Array) -> Array:
        chosen = np.asarray(terms)
        starts = self.starts[chosen].astype(np.intp)
        sizes = self.starts[chosen + 1] - starts
        ends = sizes.cumsum()
        places: Array = np.repeat(starts - (ends - sizes), sizes) + np.arange(ends[-1])
        return self.postings[places]

    def _columns(self, prefix: bytes) -> tuple[int, int]:
        low = self.names.seek(prefix, 0, len(self.names))
        return low, self.names.seek(prefix + strings.END, low, len(self.names))


def _sketches(
    names: Sequence[bytes], first_terms: Sequence[int] | Array, text: bytes, starts: Array
) -> dict[int, Array]:
    if len(text) < sketches.WORTH_FROM:
        return {}
    drawn = {}
    for at in np.flatnonzero(np.diff(starts[first_terms]) >= sketches.WORTH_FROM).tolist():
        # No filter looks inside the codes of numbers and dates, and hardly any inside ids.
        searched = chr(names[at][-1]) not in (Lane.NUMBER, Lane.DATE, Lane.NUMERAL)
        if searched and not names[at].startswith(b"$id\0"):
            first, last = int(first_terms[at]), int(first_terms[at + 1])
            drawn[first] = sketches.sketch(np.frombuffer(text, np.uint8), starts[first : last + 1])
    return drawn
