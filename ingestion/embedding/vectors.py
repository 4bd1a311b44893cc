from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sluice.ingestion.embedding.base import Floats

Sliced = TypeVar("Sliced", str, list[int])


def unit(vectors: ArrayLike) -> Floats:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    floats = np.nan_to_num(np.asarray(vectors, np.float32), posinf=0, neginf=0)
    scaled: Floats = floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-12)
    return scaled


def windows(whole: Sliced, most: int) -> list[Sliced]:
    """The fewest pieces of at most `most` items, about equal so that none is a meaningless stub."""
    count = max(1, -(-len(whole) // most))
    return [whole[len(whole) * i // count : len(whole) * (i + 1) // count] for i in range(count)]


def blend(vectors: Sequence[ArrayLike]) -> Floats:
    """One vector for a text that was embedded in windows."""
    return unit(unit(np.array(vectors)).sum(axis=0))
