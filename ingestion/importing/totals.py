"""Tells a row of totals from data by adding up the rows above it."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isclose
from typing import Any

from sluice.ingestion.importing.cells import BLANKS, as_text, readings
from sluice.ingestion.importing.layouts import DECIMAL_MARKS
from sluice.ingestion.importing.rows import Row

LABEL = re.compile(
    r"(?:(?P<group>.{1,80}?) )??(?:(?:sub|grand)[ -]?)?"
    r"(?:total[se]?|sum|(?:zwischen|gesamt)?summe|gesamt|totaal|sous-total|итого|[合小总][计計])"
    r" ?:?",
    re.IGNORECASE,
)
# Cells are shown rounded, and summed unrounded.
TOLERANCE = 0.001


class Sums:
    def __init__(self) -> None:
        self.rows = 0
        self.sums: Counter[tuple[str, str]] = Counter()  # by column and decimal mark

    def add(self, numbers: dict[str, dict[str, Any]]) -> None:
        self.rows += 1
        for name, values in numbers.items():
            for mark, value in values.items():
                self.sums[name, mark] += value

    def give(self, numbers: dict[str, dict[str, Any]]) -> bool:
        """Among many rows one sum is no accident, and the other cells may be averages."""
        for mark in DECIMAL_MARKS:
            agree = [
                isclose(values[mark], self.sums[name, mark], rel_tol=TOLERANCE)
                for name, values in numbers.items()
                if values.get(mark)
            ]
            if any(agree) and (all(agree) or self.rows > 2):
                return True
        return False


class Totals:
    """Adds up a second reading of the rows, only as far as needed: most tables have no totals."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self.behind = rows
        self.whole, self.section, self.group = Sums(), Sums(), Sums()

    def add_up_to(self, total: Row) -> bool:
        """Ask in the order of the rows."""
        for row in self.behind:
            if row.number == total.number:
                break
            numbers = _numbers(row)
            for sums in (self.whole, self.section, self.group):
                sums.add(numbers)
        numbers = _numbers(total)
        group, self.group = self.group, Sums()
        if group.give(numbers):
            return True
        section, self.section = self.section, Sums()
        return section.give(numbers) or self.whole.give(numbers)


def has_total_label(row: Row, above: Row | None) -> bool:
    """`Total`, or `North Total` below a row of `North`, and then nothing but numbers."""
    name, cell = next(iter(row.cells.items()))
    label = LABEL.fullmatch(cell) if isinstance(cell, str) and len(cell) < 100 else None
    if not label or (label["group"] and not (above and above.cells.get(name) == label["group"])):
        return False
    return has_only_numbers(row, but=1)


def has_only_numbers(row: Row, but: int = 0) -> bool:
    filled = sum(as_text(cell).lower() not in BLANKS for cell in row.cells.values())
    return 0 < len(_numbers(row)) == filled - but


def _numbers(row: Row) -> dict[str, dict[str, Any]]:
    read = ((name, readings(cell)) for name, cell in row.cells.items())
    return {name: found.values for name, found in read if found and found.kind == "number"}
