"""A segment as one file: a list of its arrays, then the arrays, which are used in place."""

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
MAPPED_FROM = 1 << 20  # bytes; a smaller file is read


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
        large = os.fstat(file.fileno()).st_size >= MAPPED_FROM
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    start = content.find(b"\n") + 1
    spaces, shapes = orjson.loads(content[:start])
    arrays = _arrays(content, start, shapes)

    def take(count: int) -> list[Any]:
        return [next(arrays) for _ in range(count)]

    ids, numbers, lengths, replaces = take(4)
    postings = Postings(*take(len(Postings._fields)))
    vectors = {space: Vectors(*take(len(Vectors._fields))) for space in spaces}
    return Segment(ids, numbers, lengths, replaces, postings, vectors, name)


def _arrays(content: mmap.mmap | bytes, at: int, shapes: Any) -> Iterator[NDArray[Any]]:
    for kind, shape in shapes:
        at += -at % ALIGNMENT
        array = np.frombuffer(content, kind, int(np.prod(shape)), at).reshape(shape)
        at += array.nbytes
        yield array
