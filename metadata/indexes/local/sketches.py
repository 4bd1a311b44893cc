"""Narrows a search for a substring to the few terms that may hold it.

Each run of three bytes is hashed to a row, and a row has one bit for each term of a column. Only
terms whose bit is set in the rows of all the needle's runs need to be looked at.
"""

import numpy as np

from sluice.metadata.indexes.local.strings import Array

# Shorter text is scanned in less than 0.1 ms.
WORTH_FROM = 128 * 1024
_TERMS_AT_ONCE = 4096


def sketch(text: Array, starts: Array) -> Array:
    """`starts` are where the column's terms start in `text`, and where the last one ends."""
    count = len(starts) - 1
    # About one bit in five is then set.
    rows = int(np.clip(5 * int(starts[-1] - starts[0]) // count, 16, 2048))
    pieces = []
    for first in range(0, count, _TERMS_AT_ONCE):
        edges = starts[first : first + _TERMS_AT_ONCE + 1]
        width = len(edges) - 1
        owners = np.repeat(np.arange(width, dtype=np.uint32), np.diff(edges))[:-2]
        bits = np.zeros(rows * width, bool)
        bits[_rows(text[edges[0] : edges[-1]], rows) * width + owners] = True
        pieces.append(np.packbits(bits.reshape(rows, width), axis=1))
    return np.hstack(pieces)


def candidates(rows: Array, needle: bytes, most: int) -> Array | None:
    """None if the needle is too short to tell, or if there are more than about `most`."""
    if len(needle) < 3:
        return None
    chosen = set(_rows(np.frombuffer(needle[:32], np.uint8), len(rows)).tolist())
    bits = rows[chosen.pop()].copy()
    for row in chosen:
        bits &= rows[row]
    if len(places := np.flatnonzero(bits != 0)) > most:
        return None
    hits = np.flatnonzero(np.unpackbits(bits[places]).view(bool))
    found: Array = places[hits >> 3] * 8 + (hits & 7)
    return found


def _rows(text: Array, rows: int) -> Array:
    wide = text.astype(np.uint32)
    runs = wide[:-2] | wide[1:-1] << 8 | wide[2:] << 16
    found: Array = (runs * np.uint32(0x9E3779B1) >> 16) * np.uint32(rows) >> 16
    return found
