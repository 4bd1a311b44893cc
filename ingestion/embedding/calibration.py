"""Models differ in the cosines that they give: 0.7 is an answer for one and noise for another."""

import numpy as np

from sluice.ingestion.embedding.base import Embedder
from sluice.ingestion.embedding.vectors import unit

SAMPLES = {
    "When does the museum open on Sundays?": (
        "The museum is open from ten to six on weekdays and from noon to five on Sundays. "
        "Tickets are sold at the main entrance, and children go free."
    ),
    "How can I cancel my subscription?": (
        "You may end your plan at any time under Billing. It stays active until the period "
        "that you have paid for is over, and no further subscription fee is charged."
    ),
    "what causes tides": (
        "The gravity of the Moon and the Sun pulls on the oceans as the Earth turns. "
        "Most coasts therefore see two high tides and two low tides a day."
    ),
    "side effects of aspirin": (
        "Aspirin relieves pain and thins the blood. It can irritate the stomach and cause "
        "bleeding, so it is best taken with food and is not given to children."
    ),
    "Why is my program running out of memory?": (
        "Objects that are still referenced are never freed. A cache without a size limit is "
        "a common leak: memory grows until the process is killed."
    ),
}
LEAST_SPREAD = 0.05


def similarities(embedder: Embedder) -> tuple[float, float]:
    """The usual cosine of a question with an unrelated passage, and with one that answers it."""
    if embedder.similarities is None:
        embedder.similarities = _measure(embedder)
    return embedder.similarities


def _measure(embedder: Embedder) -> tuple[float, float]:
    questions = unit([embedder.embed_query(question) for question in SAMPLES])
    passages = unit([embedder.embed([passage])[0] for passage in SAMPLES.values()])
    cosines = questions @ passages.T
    unrelated = float(cosines[~np.eye(len(SAMPLES), dtype=bool)].mean())
    return unrelated, max(float(cosines.diagonal().mean()), unrelated + LEAST_SPREAD)
