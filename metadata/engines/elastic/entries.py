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
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sluice.metadata.indexes.base import reading_version
from sluice.metadata.values.fields import BUILT_IN
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES, Lane, Reading, present_keys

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


def layout_version() -> str:
    return f"1 {len(SLOTS)} {reading_version()}"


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


def values_of(reading: Reading) -> dict[str, list[str]]:
    """The `values` of a record."""
    values: dict[str, list[str]] = {}
    marks: set[str] = set()
    whole: set[str] = set()
    nested = False
    for (key, lane), terms in reading.items():
        slot, start, its_marks = _plan(stub(key), lane)
        entries = values.setdefault(slot, [])
        marks.update(its_marks)
        nested = nested or "." in key
        for term in terms:
            if len(term) <= SHORT_TERM:
                entries.append(start + term)
            else:
                entries.append(entry(key, lane, term))
                marks.add(start_of(key, lane.upper()))
                whole.add(start + term)
        if len(key) > SHORT_KEY:
            whole.add(start_of(key, KEY_LANE) + key)
    if nested:
        marks.update(stub(key) for key in present_keys(reading) if start_of(key) not in marks)
    values[MARKS] = list(marks)
    if whole:
        values[WHOLE] = [base64.b64encode(text.encode()).decode() for text in whole]
    return values


def whole_terms(source: dict[str, Any], key: str, lane: str) -> Iterable[str]:
    """The long terms of a record."""
    start = f"{key}\0{lane}"
    texts = (base64.b64decode(text).decode() for text in source["values"][WHOLE])
    return [text[len(start) :] for text in texts if text.startswith(start)]


@lru_cache(maxsize=16_384)
def _plan(key: str, lane: Lane) -> tuple[str, str, tuple[str, ...]]:
    own, start = f"{key}\0", f"{key}\0{lane}"
    summarized = lane in ORDER_LANES and key not in BUILT_IN
    return _slot(key, lane), start, (own, start) if summarized else (own,)
