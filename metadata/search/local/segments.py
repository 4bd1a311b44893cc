"""A segment holds the passages of some documents. It never changes, in memory or on disk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from secrets import token_hex
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sluice.ingestion.embedding import unpack
from sluice.ingestion.embedding.base import Floats
from sluice.metadata.search.index import PassageRecord
from sluice.metadata.search.local.postings import Postings
from sluice.metadata.search.local.vectors import Vectors


def space(embedder: str, dimensions: int) -> str:
    """Names the vectors that can be compared with each other."""
    return f"{dimensions} {embedder}"


@dataclass(frozen=True, eq=False)
class Segment:
    # A row for each passage
    ids: NDArray[np.int64]
    numbers: NDArray[np.uint32]
    lengths: Floats  # in terms
    # The documents whose rows in earlier segments no longer count
    replaces: NDArray[np.uint32]
    postings: Postings
    vectors: dict[str, Vectors]  # by space
    name: str = field(default_factory=lambda: token_hex(8))

    def __len__(self) -> int:
        return len(self.ids)

    def arrays(self) -> Iterator[NDArray[Any]]:
        yield from (self.ids, self.numbers, self.lengths, self.replaces, *self.postings)
        for vectors in self.vectors.values():
            yield from vectors

    @classmethod
    def build(cls, numbers: Iterable[int], records: Iterable[PassageRecord]) -> Self:
        """From all the passages that these documents have now."""
        passages = list(records)
        embedded: dict[tuple[str, int], dict[int, bytes]] = defaultdict(dict)
        for row, passage in enumerate(passages):
            if passage.vector:
                embedded[passage.embedder, len(passage.vector)][row] = passage.vector
        vectors = {}
        for (embedder, _), packed in embedded.items():
            matrix = unpack(b"".join(packed.values())).reshape(len(packed), -1)
            vectors[space(embedder, matrix.shape[1])] = Vectors.build(list(packed), matrix)
        return cls(
            np.array([passage.id for passage in passages], np.int64),
            np.array([passage.number for passage in passages], np.uint32),
            np.array([len(passage.terms) for passage in passages], np.float32),
            np.fromiter(numbers, np.uint32),
            Postings.build([passage.terms for passage in passages]),
            vectors,
        )

    @classmethod
    def join(cls, parts: Sequence["Segment"], replaces: NDArray[np.uint32]) -> Self:
        sizes = [len(part) for part in parts]
        firsts = dict(zip(parts, accumulate(sizes, initial=0), strict=False))
        vectors = {}
        for name in {name for part in parts for name in part.vectors}:
            having = [part for part in parts if name in part.vectors]
            vectors[name] = Vectors.join(
                [part.vectors[name] for part in having], [firsts[part] for part in having]
            )
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            replaces,
            Postings.join([part.postings for part in parts], sizes),
            vectors,
        )

    def only(self, kept: NDArray[np.bool_]) -> "Segment":
        if kept.all():
            return self
        vectors = {name: found.only(kept) for name, found in self.vectors.items()}
        return Segment(
            self.ids[kept],
            self.numbers[kept],
            self.lengths[kept],
            self.replaces,
            self.postings.only(kept),
            {name: found for name, found in vectors.items() if len(found.rows)},
        )
