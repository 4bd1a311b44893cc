"""The arrays of the local index, against BM25 and cosines worked out plainly."""

import random

import numpy as np
import pytest
from pyroaring import BitMap

from sluice.ingestion.embedding import pack, unpack
from sluice.ingestion.embedding.vectors import unit
from sluice.metadata.search.index import K1, B, PassageQuery, PassageRecord, idf
from sluice.metadata.search.local import nearest, scoring
from sluice.metadata.search.local.files import read_segment, write_segment
from sluice.metadata.search.local.segments import Segment
from sluice.metadata.search.local.stack import Stack

WORDS = [f"w{i}" for i in range(40)]
OFTEN = [1 / (rank + 1) for rank in range(40)]


def history(seed, folder):
    """Documents are added, replaced and removed. Gives each stack, and what it should hold."""
    chance, floats = random.Random(seed), np.random.default_rng(seed)
    stack, held, ids = Stack(), {}, iter(range(1, 10**6))
    for _ in range(12):
        numbers = chance.sample(range(1, 900), chance.choice([1, 3, 40, 500]))
        for number in numbers:
            model = chance.choice(["new", "new", "old", ""])
            held[number] = [
                PassageRecord(
                    next(ids),
                    number,
                    chance.choices(WORDS, OFTEN, k=chance.randrange(12)),
                    model,
                    pack(floats.normal(size=24)) if model else None,
                )
                for _ in range(chance.randrange(4))
            ]
        segment = Segment.build(numbers, [each for number in numbers for each in held[number]])
        write_segment(folder, segment)
        stack = stack.plus(read_segment(folder, segment.name), fixed=chance.choice([0, 0, 1, 3]))
        yield stack, [each for passages in held.values() for each in passages]


@pytest.mark.parametrize("seed", range(4))
def test_the_best_passages_are_found_after_any_changes(seed, tmp_path):
    chance = random.Random(seed)
    for stack, passages in history(seed, tmp_path):
        numbers = BitMap(chance.sample(range(1, 1000), chance.choice([0, 20, 20, 100, 999])))
        allowed = [each for each in passages if each.number in numbers]
        query = PassageQuery(
            terms=[*chance.sample(WORDS, chance.choice([1, 3, 8])), "absent"],
            vector=unit([chance.gauss() for _ in range(24)]),
            embedder="new",
            depth=5,
        )
        found = scoring.find(stack, stack.rows_of(numbers), query)
        bm25 = {each.id: plain_bm25(each, found, stack) for each in allowed}
        cosines = {e.id: unpack(e.vector) @ query.vector for e in allowed if e.embedder == "new"}
        for hit in found.hits:
            assert hit.bm25 == pytest.approx(bm25[hit.id], rel=1e-4)
            assert hit.cosine == pytest.approx(cosines.get(hit.id), abs=0.02)
        assert top(hit.bm25 for hit in found.hits) == pytest.approx(top(bm25.values()), rel=1e-4)
        assert top(hit.cosine for hit in found.hits) == pytest.approx(
            top(cosines.values()), abs=0.02
        )


def plain_bm25(passage, found, stack):
    mean = sum(segment.lengths.sum() for segment in stack.segments) / len(stack)
    damping = K1 * (1 - B + B * len(passage.terms) / mean)
    return sum(
        idf(frequency, found.passages) * count / (count + damping)
        for term, frequency in found.frequencies.items()
        if (count := passage.terms.count(term))
    )


def top(scores):
    return sorted(filter(None, scores), reverse=True)[:5]


@pytest.mark.parametrize("rank", [16, 2000])  # the second has no structure, and is the hardest
def test_many_vectors_are_shortlisted_without_losing_the_nearest(monkeypatch, rank):
    monkeypatch.setattr(nearest, "EXACT_ROWS", 100)
    floats = np.random.default_rng(0)
    vectors = unit(floats.normal(size=(6000, rank)) @ floats.normal(size=(rank, 384)) + 3)
    records = [PassageRecord(i, i, [], "m", pack(vector)) for i, vector in enumerate(vectors)]
    stack, kept = Stack([Segment.build(range(6000), records)]), 0
    even = stack.rows_of(BitMap(range(0, 6000, 2)))
    for vector in vectors[1:40:2]:
        query = PassageQuery(terms=[], vector=vector, embedder="m", depth=10)
        found = {hit.id for hit in scoring.find(stack, even, query).hits}
        assert all(id_ % 2 == 0 for id_ in found)
        kept += len(found & set(2 * np.argsort(vectors[::2] @ vector)[-10:]))
    assert kept >= 0.95 * 200


def test_one_document_at_a_time_leaves_few_segments():
    stack = Stack()
    for number in range(600):
        stack = stack.plus(
            Segment.build([number], [PassageRecord(number, number, ["a"], "", None)])
        )
    assert len(stack) == 600
    assert len(stack.segments) <= 4
