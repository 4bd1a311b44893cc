"""One model's vectors in a segment: a byte for each dimension, and a bit for a quick first pass."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from sluice.ingestion.embedding.base import Floats

BLOCK = 16_384  # rows of sign bits compared at once, so that the work stays in the CPU's cache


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
        codes, scales = self.codes, self.scales
        if places is not None:
            codes, scales = codes.take(places, axis=0), scales.take(places)
        if not len(codes):
            return scales
        dots = numkong.cdist(probe.codes, codes, metric="dot", out_dtype="float32")
        cosines: Floats = np.asarray(dots)[0] * scales * probe.scale
        return cosines

    def shortlist(self, probe: "Probe", allowed: NDArray[np.bool_], size: int) -> NDArray[np.bool_]:
        """About `size` of the allowed vectors, those whose signs differ least."""
        signs = _signs(probe.vector[None], self.centre).T
        distances = np.empty(len(self.rows), np.uint16)
        for at in range(0, len(distances), BLOCK):
            differing = np.bitwise_count(self.signs[:, at : at + BLOCK] ^ signs)
            differing.sum(axis=0, dtype=np.uint16, out=distances[at : at + BLOCK])
        distances |= ~allowed * np.uint16(0x8000)
        closest: NDArray[np.bool_] = distances <= np.partition(distances, size)[size]
        return closest


class Probe:
    """A query's vector, made ready once for all segments."""

    def __init__(self, vector: Floats) -> None:
        self.vector = vector
        self.codes, (self.scale,) = quantize(vector[None])


def quantize(vectors: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / np.float32(127)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def _signs(vectors: Floats, centre: Floats) -> NDArray[np.uint64]:
    bits = np.packbits(vectors > centre, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words
