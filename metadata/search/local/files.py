"""A segment as one file: a list of its arrays, then the arrays, which are mapped, not read."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from sluice.metadata.search.local.postings import Postings
from sluice.metadata.search.local.segments import Segment
from sluice.metadata.search.local.vectors import Vectors

ALIGNMENT = 64


def write_segment(folder: Path, segment: Segment) -> None:
    arrays = list(segment.arrays())
    shapes = [(array.dtype.str, array.shape) for array in arrays]
    with (folder / segment.name).open("wb") as file:
        file.write(orjson.dumps([list(segment.vectors), shapes]) + b"\n")
        for array in arrays:
            file.write(bytes(-file.tell() % ALIGNMENT))
            file.write(np.ascontiguousarray(array).data)
        file.flush()
        os.fsync(file.fileno())


def read_segment(folder: Path, name: str) -> Segment:
    """Raises `OSError` or `ValueError` if the file is missing or cut short."""
    with (folder / name).open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    spaces, shapes = orjson.loads(mapped.readline())
    arrays = _arrays(mapped, shapes)

    def take(count: int) -> list[Any]:
        return [next(arrays) for _ in range(count)]

    ids, numbers, lengths, replaces = take(4)
    postings = Postings(*take(len(Postings._fields)))
    vectors = {space: Vectors(*take(len(Vectors._fields))) for space in spaces}
    return Segment(ids, numbers, lengths, replaces, postings, vectors, name)


def _arrays(mapped: mmap.mmap, shapes: list[tuple[str, list[int]]]) -> Iterator[NDArray[Any]]:
    at = mapped.tell()
    for kind, shape in shapes:
        at += -at % ALIGNMENT
        array = np.frombuffer(mapped, kind, int(np.prod(shape)), at).reshape(shape)
        at += array.nbytes
        yield array
