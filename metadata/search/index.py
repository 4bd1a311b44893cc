"""What a passage index is given, and what it answers.

An index only filters and scores. Analysis, calibration, fusion, highlights, grouping and reading
back through the database are the same for every index.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sluice.ingestion.embedding.base import Floats

# Lucene's BM25, and its defaults: a term adds idf * tf / (tf + K1 * (1 - B + B * length / mean)).
K1 = 1.2
B = 0.75


def idf(frequency: int, passages: int) -> float:
    return math.log(1 + (passages - frequency + 0.5) / (frequency + 0.5))


class PassageRecord(NamedTuple):
    id: int  # of the Passage; what it stands for never changes
    number: int  # of its document
    terms: Sequence[str]  # analysed already, with repeats; none is empty or holds white space
    embedder: str  # blank without a vector
    vector: bytes | None  # as `embedding.pack` wrote it


@dataclass(frozen=True, kw_only=True)
class PassageQuery:
    terms: Sequence[str]  # distinct; any may match; none for a search by vector alone
    vector: "Floats | None"  # of length 1
    embedder: str  # only this model's vectors are compared
    depth: int


class Hit(NamedTuple):
    id: int
    number: int
    bm25: float  # 0 if no term matches
    cosine: float | None  # None if the query has no vector, or the passage none of this model


@dataclass(frozen=True, kw_only=True)
class Hits:
    """The best `depth` matching passages by BM25 and the best `depth` by cosine.

    Each is listed once, in any order, with both of its scores.
    """

    hits: Sequence[Hit]
    # What the BM25 scores rest on, whatever the filter: how many passages there are, and how many
    # hold each of the query's terms. Deleted ones may still be counted.
    passages: int
    frequencies: Mapping[str, int]
    # Some passage that the filter allows has no vector of this model. Needed only without terms.
    unembedded: bool = False
