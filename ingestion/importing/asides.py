"""Leaves out the rows below a header that are certainly not data, and says which."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import Enum

from sluice.ingestion.importing.cells import as_text
from sluice.ingestion.importing.layouts import fold
from sluice.ingestion.importing.rows import Row
from sluice.ingestion.importing.totals import Totals, has_only_numbers, has_total_label
from sluice.ingestion.tables import FENCE

FOOTER = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|quelle|fuente) ?:|©"
    r"|(?:generated|exported|printed|downloaded)(?: on| at| by| from|:)",
    re.IGNORECASE,
)
UNIT = re.compile(r"\(.{1,12}\)|\[.{1,12}]|[$€£¥₹%]|°[CF]|[kmc]?[gml]|pcs|EUR|USD|GBP")
LISTED = 20


class Verdict(Enum):
    FENCE = "Left out as a Markdown code fence"
    HEADER = "Left out as a repeat of the header"
    TOTAL = "Left out as totals of the rows above"
    FOOTER = "Left out as a footer"
    MAYBE_UNITS = "Kept as data, though it may be the columns' units"
    MAYBE_TOTAL = "Kept as data, though it may be totals"
    MAYBE_FOOTER = "Kept as data, though it may be a footer, a heading or cut short"


KEPT = (None, Verdict.MAYBE_UNITS, Verdict.MAYBE_TOTAL, Verdict.MAYBE_FOOTER)


def data_rows(
    rows: Callable[[], Iterator[Row]], names: Sequence[str], note: Callable[[str], None]
) -> Iterator[Row]:
    judge = Judge(names, Totals(rows()))
    counts: Counter[Verdict] = Counter()
    numbers = defaultdict(list)
    for row in rows():
        if verdict := judge.verdict(row):
            counts[verdict] += 1
            if counts[verdict] <= LISTED:
                numbers[verdict].append(str(row.number))
        if verdict in KEPT:
            judge.keep(row)
            yield row
    for verdict, count in counts.items():
        more = f" and {count - LISTED:,} more" if count > LISTED else ""
        note(f"{verdict.value}: row{'s' * (count > 1)} {', '.join(numbers[verdict])}{more}.")


class Judge:
    def __init__(self, names: Sequence[str], totals: Totals) -> None:
        self.names, self.totals = names, totals
        self.above: Row | None = None
        self.spaced = False  # some files have a blank row after every row

    def keep(self, row: Row) -> None:
        self.spaced = self.above is not None and row.number > self.above.number + 1
        self.above = row

    def _after_gap(self, row: Row) -> bool:
        return self.above is not None and row.number > self.above.number + 1 + self.spaced

    def verdict(self, row: Row) -> Verdict | None:
        if row.fault:
            return None
        name, cell = next(iter(row.cells.items()))
        first, count = as_text(cell)[:200], len(row.cells)
        if count == 1 and FENCE.fullmatch(first):
            return Verdict.FENCE
        if len(self.names) == 1:
            return None
        if count > 1 and all(_is_name(as_text(cell), name) for name, cell in row.cells.items()):
            return Verdict.HEADER
        if not self.above and all(UNIT.fullmatch(as_text(cell)) for cell in row.cells.values()):
            return Verdict.MAYBE_UNITS
        if has_total_label(row, self.above):
            return Verdict.TOTAL if self.totals.add_up_to(row) else Verdict.MAYBE_TOTAL
        if name != self.names[0]:
            is_sum = has_only_numbers(row) and self.totals.add_up_to(row)
            return Verdict.MAYBE_TOTAL if is_sum else None
        if (count == 1 and FOOTER.match(first)) or (count == 2 and FOOTER.fullmatch(first)):
            return Verdict.FOOTER if self._after_gap(row) else Verdict.MAYBE_FOOTER
        is_alone = count == 1 and (len(self.names) > 2 or self._after_gap(row))
        return Verdict.MAYBE_FOOTER if is_alone else None


def _is_name(text: str, name: str) -> bool:
    # Files joined end to end bring their byte order marks.
    return len(text) <= len(name) + 9 and fold(text.lstrip("\ufeff$ ")) == fold(name)
