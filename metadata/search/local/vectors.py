"""One model's vectors in a segment: a byte for each dimension, and a bit for a quick first pass."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from sluice.ingestion.embedding.base import Floats

# Rows of sign bits, and of picked codes, compared at once, so that they stay in the CPU's cache
BLOCK = 16_384
PICKED = 1024


class Vectors(NamedTuple):
    rows: NDArray[np.int64]  # of the segment, ascending
    codes: NDArray[np.int8]  # a vector is its codes times its scale
    scales: Floats
    # Most models' vectors share a direction; only the signs of what is left tell them apart.
    centre: Floats
    signs: NDArray[np.uint64]  # a column for each vector

    @classmethod
    def build(cls, rows: Sequence[int], vectors: Floats) -> Self:
        return cls._around_centre(np.array(rows, np.int64), *quantize(vectors))

    @classmethod
    def join(cls, parts: Sequence[Self], firsts: Sequence[int]) -> Self:
        return cls._around_centre(
            np.concatenate([part.rows + first for part, first in zip(parts, firsts, strict=True)]),
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.scales for part in parts]),
        )

    @classmethod
    def _around_centre(
        cls, rows: NDArray[np.int64], codes: NDArray[np.int8], scales: Floats
    ) -> Self:
        sample = slice(None, None, len(rows) // 1024 + 1)
        centre = (codes[sample] * scales[sample, None]).mean(axis=0)
        signs = [
            _signs(codes[at : at + 1024] * scales[at : at + 1024, None], centre)
            for at in range(0, len(rows), 1024)
        ]
        return cls(rows, codes, scales, centre, np.ascontiguousarray(np.concatenate(signs).T))

    def only(self, kept: NDArray[np.bool_]) -> "Vectors":
        staying = kept[self.rows]
        return Vectors(
            (np.cumsum(kept) - 1)[self.rows[staying]],
            self.codes[staying],
            self.scales[staying],
            self.centre,
            self.signs[:, staying],
        )

    def cosines(self, probe: "Probe", places: NDArray[np.intp] | None = None) -> Floats:
        """With the vectors at these places, or with all."""
        if places is None:
            return probe.times(self.codes, self.scales)
        cosines = self.scales.take(places)
        for at in range(0, len(places), PICKED):
            codes = self.codes.take(places[at : at + PICKED], axis=0)
            cosines[at : at + PICKED] = probe.times(codes, cosines[at : at + PICKED])
        return cosines

    def distances(self, probe: "Probe", allowed: NDArray[np.bool_]) -> NDArray[np.uint16]:
        """How many signs of each vector differ. One that isn't allowed is out of reach."""
        signs = _signs(probe.vector[None], self.centre).T
        distances = np.empty(len(self.rows), np.uint16)
        for at in range(0, len(distances), BLOCK):
            differing = np.bitwise_count(self.signs[:, at : at + BLOCK] ^ signs)
            differing.sum(axis=0, dtype=np.uint16, out=distances[at : at + BLOCK])
        distances |= ~allowed * np.uint16(0x8000)
        return distances


class Probe:
    """A query's vector, made ready once for all segments."""

    def __init__(self, vector: Floats) -> None:
        self.vector = vector
        self.codes, (self.scale,) = quantize(vector[None])

    def times(self, codes: NDArray[np.int8], scales: Floats) -> Floats:
        dots = numkong.cdist(self.codes, codes, metric="dot", out_dtype="float32")
        cosines: Floats = np.asarray(dots)[0] * scales * self.scale
        return cosines


def quantize(vectors: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / np.float32(127)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def _signs(vectors: Floats, centre: Floats) -> NDArray[np.uint64]:
    bits = np.packbits(vectors > centre, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words
