import time
from collections import Counter

from sluice.ingestion.models import Source

KEPT_PROBLEMS = 1000


class Report:
    """What an import did. A subclass can show it as it happens."""

    def __init__(self) -> None:
        self.source: Source | None = None
        self.outcomes: Counter[str] = Counter()
        self.refused = 0
        self.problems: list[str] = []  # the first of the refusals
        self.notes: list[str] = []

    def begin(self, total: int) -> None:
        """The input has been read once, and about `total` documents will follow."""

    def hold(self) -> None:
        """The tenant's backlog is full, so wait a moment for room."""
        time.sleep(1)

    def accept(self, outcome: str) -> None:
        self.outcomes[outcome] += 1

    def refuse(self, place: str, reason: str) -> None:
        self.refused += 1
        if len(self.problems) < KEPT_PROBLEMS:
            self.problems.append(f"{place}: {reason}")

    def note(self, message: str) -> None:
        """Something was decided that the user may want otherwise."""
        self.notes.append(message)

    def __str__(self) -> str:
        counts = [*self.outcomes.items(), ("refused", self.refused)]
        told = [f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in counts if count]
        return ", ".join(told) or "nothing to import"
