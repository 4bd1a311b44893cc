"""SciFact, and a collection of any size made of its sentences."""

import gzip
import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import SHARED_DATA
from sluice.ingestion.embedding import Embedder
from sluice.ingestion.embedding.base import Floats
from sluice.ingestion.embedding.onnx import OnnxEmbedder

SCIFACT = SHARED_DATA / "scifact"
KEYS = {"half": 2, "hundredth": 100, "rare": 10_000}  # and how many values each has
PASSAGE_CHARACTERS = 520  # at least, so that two never fit into one passage


def abstracts() -> list[dict[str, Any]]:
    with gzip.open(SCIFACT / "corpus.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def claims() -> dict[str, str]:
    lines = (SCIFACT / "queries.jsonl").read_text().splitlines()
    return {claim["_id"]: claim["text"] for claim in map(json.loads, lines)}


def sentences() -> list[str]:
    found = (part for each in abstracts() for part in re.split(r"(?<=\.)\s+", each["text"]))
    return [sentence for sentence in found if re.fullmatch(r"[A-Z][^\n]{40,300}\.", sentence)]


def documents(count: int, passages: int) -> Iterator[tuple[list[str], dict[str, int]]]:
    """The passages and metadata of each. A passage has a random sentence on each line."""
    pool, chance = sentences(), random.Random(0)

    def passage() -> str:
        text = chance.choice(pool)
        while len(text) < PASSAGE_CHARACTERS:
            text += "\n" + chance.choice(pool)
        return text

    for number in range(count):
        metadata = {key: number % values for key, values in KEYS.items()}
        yield [passage() for _ in range(passages)], metadata


class SentenceEmbedder(Embedder):
    """The default model's vectors of sentences and claims, kept in a file.

    A passage gets the sum of those of its lines. A query costs a look-up.
    """

    name = "sentences"
    batch_size = 1000
    similarities = (0.02, 0.6)

    def __init__(self, file: str, queries: Sequence[str]) -> None:
        model, texts = OnnxEmbedder(), sentences()
        if not Path(file).exists():
            np.save(file, model.embed(texts))
        self.vectors = dict(zip(texts, np.load(file), strict=True))
        self.vectors |= {query: model.embed_query(query) for query in queries}

    def embed(self, texts: Sequence[str]) -> Floats:
        known = self.vectors
        return np.array([sum(known.get(line, 0) for line in text.split("\n")) for text in texts])
