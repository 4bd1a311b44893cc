"""A sorted list of byte strings, read in place from a segment's buffer."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Buffer = bytes | mmap.mmap
Array = NDArray[Any]
END = b"\xff"  # follows each string. UTF-8 never uses it, and it sorts after all that it does use.
# Up to here, finding each hit in Python is quicker than setting up a scan with arrays.
_SHORT_TEXT = 8192
_LONG_NEEDLE = 64


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogatepass")


def pack(strings: Sequence[bytes]) -> tuple[bytes, Array]:
    """The text, and where each string starts in it."""
    text = END.join([b"", *strings, b""])
    starts = np.flatnonzero(np.frombuffer(text, np.uint8) == END[0]) + 1
    return text, starts.astype(np.uint32)


class Strings:
    def __init__(self, buffer: Buffer, base: int, starts: Array) -> None:
        self._buffer, self._base, self._array = buffer, base, starts
        self._starts = starts.data  # gives Python's integers, four times as fast

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, at: int) -> bytes:
        base, starts = self._base, self._starts
        return self._buffer[base + starts[at] : base + starts[at + 1] - 1]

    def between(self, low: int, high: int) -> list[bytes]:
        start, end = self._base + self._starts[low], self._base + self._starts[high]
        return self._buffer[start:end].split(END)[:-1]

    def at(self, chosen: Array) -> list[bytes]:
        """`chosen` is ascending."""
        if not len(chosen) or 4 * len(chosen) < chosen[-1] - chosen[0]:
            return [self[at] for at in chosen.tolist()]
        run = self.between(int(chosen[0]), int(chosen[-1]) + 1)
        return list(map(run.__getitem__, (chosen - chosen[0]).tolist()))

    def seek(self, string: bytes, low: int, high: int) -> int:
        return bisect_left(self, string, low, high)

    def equal(self, wanted: Collection[bytes], low: int, high: int) -> list[int]:
        if len(wanted) > 8 and 50 * len(wanted) > high - low:
            return [at for at, each in enumerate(self.between(low, high), low) if each in wanted]
        places = ((self.seek(string, low, high), string) for string in wanted)
        return [at for at, string in places if at < high and self[at] == string]

    def bytes_between(self, low: int, high: int) -> int:
        return self._starts[high] - self._starts[low]

    def holding_among(self, needle: bytes, chosen: Array) -> list[int]:
        find, base, starts = self._buffer.find, self._base, self._starts
        places = chosen.tolist()
        return [at for at in places if find(needle, base + starts[at], base + starts[at + 1]) >= 0]

    def holding(self, needle: bytes, low: int, high: int) -> Sequence[int] | Array:
        """A needle that ends with END finds the strings that end with it."""
        start, end = self._starts[low], self._starts[high]
        if end - start > _SHORT_TEXT and len(needle) <= min(_LONG_NEEDLE, end - start):
            text = np.frombuffer(self._buffer, np.uint8, end - start, self._base + start)
            hits = (_scan(text, needle) + start).astype(np.uint32)
            found: Array = np.searchsorted(self._array[low:high], hits, "right") + (low - 1)
            return found[np.diff(found, prepend=-1) > 0]
        places = []
        while (hit := self._buffer.find(needle, self._base + start, self._base + end)) >= 0:
            after = bisect_right(self._starts, hit - self._base, low, high)
            places.append(after - 1)
            start = self._starts[after]
        return places


def _scan(text: Array, needle: bytes) -> Array:
    """Every place where the needle starts: those of its rarest two bytes, narrowed down."""
    if len(needle) == 1:
        return np.flatnonzero(text == needle[0])
    sample = text[len(text) // 2 :][:2048].tobytes()
    anchor = min(range(len(needle) - 1), key=lambda at: sample.count(needle[at : at + 2]))
    pair = int.from_bytes(needle[anchor : anchor + 2], "little")
    last = len(text) - len(needle)  # the last place where it could start
    found = []
    for shift in (0, 1):
        pairs = text[anchor + shift :][: (last - shift) // 2 * 2 + 2].view("<u2")
        found.append(np.flatnonzero(pairs == pair) * 2 + shift)
    hits = np.concatenate(found)
    for at, byte in enumerate(needle):
        if at not in (anchor, anchor + 1):
            hits = hits[text[at:].take(hits) == byte]
    return np.sort(hits)
