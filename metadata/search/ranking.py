"""Turns BM25 and cosines into scores that mean the same from query to query.

Each signal becomes *evidence*, which is 1 where a passage starts to be clearly relevant. A score is
that evidence squeezed into 0–1, so that 1 becomes 0.5. No score depends on the other hits.
"""

import math
from collections.abc import Mapping

from sluice.metadata.search.index import K1, Hit, Hits, idf

# Of the query's weight, a passage must hold this much to be relevant by its words alone.
ENOUGH_WORDS = 0.7
# An answer repeats a smaller share of a long question.
LENGTH_EXPONENT = 0.3
# Of the way from an unrelated passage's cosine to an answer's
ENOUGH_MEANING = 0.6
# In a hybrid search, what the words add to the meaning, and what they are worth without it
WORDS_BESIDE = 0.55
WORDS_ALONE = 0.9


def rank(found: Hits, similarities: tuple[float, float] | None) -> list[tuple[float, Hit]]:
    """The hits with their scores, best first. `similarities` are the query's embedder's."""
    per_bm25 = _evidence_per_bm25(found.frequencies, found.passages)
    unrelated, answering = similarities or (0, 1)
    per_cosine = 1 / (ENOUGH_MEANING * (answering - unrelated))
    chance = _chance(found.passages)
    ranked = []
    for hit in found.hits:
        evidence = hit.bm25 * per_bm25
        if hit.cosine is not None:
            meaning = _positive((hit.cosine - unrelated) * per_cosine)
            evidence = max(meaning + WORDS_BESIDE * evidence, WORDS_ALONE * evidence) / chance
        ranked.append((evidence**2 / (1 + evidence**2), hit))
    ranked.sort(key=lambda scored: (-scored[0], scored[1].id))
    return ranked


def _chance(passages: int) -> float:
    """The more passages there are, the closer the best of the unrelated ones comes by chance."""
    return 0.8 + 0.1 * math.log10(min(max(passages, 1), 100_000))


def _evidence_per_bm25(frequencies: Mapping[str, int], passages: int) -> float:
    if not frequencies or not passages:
        return 0
    # A word that none of many passages has is a sign that the question is about something else.
    absent = _chance(passages) * idf(1, passages)
    weight = sum(idf(count, passages) if count else absent for count in frequencies.values())
    # The BM25 of a passage of average length that has each term once
    complete = weight / (1 + K1)
    return math.pow(max(1, len(frequencies) / 2), LENGTH_EXPONENT) / (ENOUGH_WORDS * complete)


def _positive(meaning: float) -> float:
    """Bends towards 0 and never reaches it, so that even distant passages keep their order."""
    return meaning if meaning > 0.1 else 0.01 / (0.2 - meaning)
