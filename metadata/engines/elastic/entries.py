"""How a reading is laid out in a fixed mapping.

A term becomes the keyword `key NUL lane term`, so keys never reach the mapping and types can't
clash. Those that ordering and facets read are spread by key over a fixed number of fields, so that
an aggregation walks few values of other keys.

Lucene limits the length of a keyword and of a pattern. A long term is therefore indexed as its
start and a hash, in its lane's capital letter, and kept whole in a field that scripts read.
"""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from sluice.metadata.indexes.base import reading_version
from sluice.metadata.values.fields import BUILT_IN
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES, Lane, Reading, parents_of

# In characters of up to 4 bytes. Together they stay under the 1,000 states that Lucene 9 allows
# the automaton of a range or a prefix.
SHORT_TERM = 180
SHORT_KEY = 63

SHARED_SLOTS = 48
_OWN_SLOTS = {key: SHARED_SLOTS + at for at, key in enumerate(BUILT_IN)}
SLOTS = [f"s{at}" for at in range(SHARED_SLOTS + len(_OWN_SLOTS))]
OTHER_LANES = "other"
# `key` if a nested key has a value, `key NUL` if it has one itself, `key NUL lane` for each lane
MARKS = "marks"
WHOLE = "whole"
KEY_LANE = "_"  # in WHOLE: the long key that a hash stands for
# A range walks every term in it. So OTHER_LANES also has this many characters of each number and
# date, its first two digits or its day, and only the ends of a range need the terms themselves.
COARSE = {Lane.NUMBER: 7, Lane.DATE: 10}

Columns = tuple[tuple[str, Lane], ...]
Values = dict[str, list[str]]


def layout_version() -> str:
    return f"3 {len(SLOTS)} {reading_version()}"


def stub(key: str) -> str:
    return key if len(key) <= SHORT_KEY else hashlib.sha256(key.encode()).hexdigest()


def is_stub(key: str) -> bool:
    return len(key) > SHORT_KEY


@lru_cache(maxsize=16_384)
def _slot(key: str, lane: str) -> str:
    if lane not in ORDER_LANES and lane not in FACET_LANES:
        return OTHER_LANES
    return SLOTS[_OWN_SLOTS.get(key) or zlib.crc32(key.encode()) % SHARED_SLOTS]


def field_of(key: str, lane: Lane = Lane.TEXT) -> str:
    return f"values.{_slot(stub(key), lane)}"


def start_of(key: str, lane: str = "") -> str:
    return f"{stub(key)}\0{lane}"


def entry(key: str, lane: Lane, term: str) -> str:
    if len(term) <= SHORT_TERM:
        return start_of(key, lane) + term
    digest = hashlib.blake2b(term.encode(), digest_size=16).hexdigest()
    return start_of(key, lane.upper()) + term[:SHORT_TERM] + digest


def laid_out(readings: Iterable[tuple[int, Reading]]) -> Iterator[tuple[int, Values]]:
    """Each document's number, and the `values` of its records."""
    shapes: dict[Columns, _Shape] = {}  # most documents have the same keys as others
    for number, reading in readings:
        if (shape := shapes.get(columns := tuple(reading))) is None:
            shape = shapes[columns] = _Shape(columns)
        yield number, shape.fill(reading)


def whole_terms(source: dict[str, Any], key: str, lane: str) -> Iterable[str]:
    """The long terms of a record."""
    start = f"{key}\0{lane}"
    texts = (base64.b64decode(text).decode() for text in source["values"][WHOLE])
    return [text[len(start) :] for text in texts if text.startswith(start)]


class _Shape:
    """What follows from a document's keys and lanes alone."""

    def __init__(self, columns: Columns) -> None:
        self.columns = [
            (_slot(stub(key), lane), start_of(key, lane), COARSE.get(lane), key, lane)
            for key, lane in columns
        ]
        keys = {key for key, _ in columns}
        self.names = [_whole(start_of(key, KEY_LANE) + key) for key in keys if is_stub(key)]
        self.marks = [
            *map(start_of, keys),
            *{stub(parent) for key in keys for parent in parents_of(key)},
            *(
                start_of(k, lane)
                for k, lane in columns
                if lane in ORDER_LANES and k not in BUILT_IN
            ),
        ]

    def fill(self, reading: Reading) -> Values:
        other: list[str] = []
        marks, whole = self.marks.copy(), self.names.copy()
        values = {MARKS: marks, OTHER_LANES: other}
        for (slot, start, width, key, lane), terms in zip(
            self.columns, reading.values(), strict=True
        ):
            entries = values.setdefault(slot, [])
            for term in terms:
                if len(term) <= SHORT_TERM:
                    entries.append(start + term)
                    if width:
                        other.append(start + term[:width])
                else:
                    entries.append(entry(key, lane, term))
                    marks.append(start_of(key, lane.upper()))
                    whole.append(_whole(start + term))
        if whole:
            values[WHOLE] = whole
        return values


def _whole(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
