"""Turns BM25 and cosines into scores that mean the same from query to query.

Each signal becomes *evidence*, which is 1 where a passage starts to be clearly relevant. A score is
that evidence squeezed into 0–1, so that 1 becomes 0.5. No score depends on the other hits.
"""

import math
import re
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
# To a model, INV-007 means the same as INV-008. So meaning counts for less, the more of the
# query's weight lies in numbers and identifiers that some passage holds.
EXACT = re.compile(r"[\d-]")
EXACTNESS = 0.75


def rank(found: Hits, similarities: tuple[float, float] | None) -> list[tuple[float, Hit]]:
    """The hits with their scores, best first. `similarities` are the query's embedder's."""
    weights = _weights(found.frequencies, found.passages)
    per_bm25 = _evidence_per_bm25(weights)
    exact = sum(w for term, w in weights.items() if found.frequencies[term] and EXACT.search(term))
    trust = 1 - EXACTNESS * exact / sum(weights.values()) if exact else 1
    unrelated, answering = similarities or (0, 1)
    per_cosine = 1 / (ENOUGH_MEANING * (answering - unrelated))
    chance = _chance(found.passages)
    ranked = []
    for hit in found.hits:
        evidence = hit.bm25 * per_bm25
        if hit.cosine is not None:
            meaning = trust * _positive((hit.cosine - unrelated) * per_cosine)
            evidence = max(meaning + WORDS_BESIDE * evidence, WORDS_ALONE * evidence) / chance
        ranked.append((evidence**2 / (1 + evidence**2), hit))
    ranked.sort(key=lambda scored: (-scored[0], scored[1].id))
    return ranked


def _chance(passages: int) -> float:
    """The more passages there are, the closer the best of the unrelated ones comes by chance."""
    return 0.8 + 0.1 * math.log10(min(max(passages, 1), 100_000))


def _weights(frequencies: Mapping[str, int], passages: int) -> dict[str, float]:
    if not passages:
        return {}
    # A word that none of many passages has is a sign that the question is about something else.
    absent = _chance(passages) * idf(1, passages)
    return {term: idf(count, passages) if count else absent for term, count in frequencies.items()}


def _evidence_per_bm25(weights: Mapping[str, float]) -> float:
    if not weights:
        return 0
    # The BM25 of a passage of average length that has each term once
    complete = sum(weights.values()) / (1 + K1)
    return math.pow(max(1, len(weights) / 2), LENGTH_EXPONENT) / (ENOUGH_WORDS * complete)


def _positive(meaning: float) -> float:
    """Bends towards 0 and never reaches it, so that even distant passages keep their order."""
    return meaning if meaning > 0.1 else 0.01 / (0.2 - meaning)
