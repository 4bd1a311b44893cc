"""Finds a PDF's headings, paragraphs and tables, which the file knows only as placed letters."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from sluice.ingestion.parsing.draft import MAX_HEADING, Draft
from sluice.ingestion.parsing.formats.pdf_hyphens import Hyphens
from sluice.ingestion.parsing.formats.pdf_lines import BROKEN, Line

_WORD = re.compile(r"[^\W\d]{2}")
_LARGER = 1.15
_LEAST_ROWS = 3
_MARGIN_LINES = 2  # of a page's header or footer


class Bookmark(NamedTuple):
    page: int
    level: int
    title: str


class _Grid(NamedTuple):
    columns: list[list[float]]  # the left and right edge of each
    rows: list[list[str]]


class Layout:
    """A heading is larger than the body text, or named by a bookmark, or bold and set apart."""

    def __init__(self, pages: Mapping[int, Sequence[Line]], bookmarks: Sequence[Bookmark]) -> None:
        lines = [line for page in pages.values() for line in page]
        sizes: Counter[float] = Counter()
        for line in lines:
            sizes[line.size] += len(line.text) if line.size else 0
        self.body = max(sizes, key=sizes.__getitem__, default=0)
        larger = sorted((size for size in sizes if size > self.body * _LARGER), reverse=True)
        self.levels = {size: level for level, size in enumerate(larger, 1)}
        self.marked = {(page, _key(title)): len(larger) + level for page, level, title in bookmarks}
        self.bold_level = max(self.marked.values(), default=len(larger)) + 1
        self.is_bold_rare = sum(line.is_bold for line in lines) * 2 < len(lines)
        self.hyphens = Hyphens(" ".join([line.text for line in lines]))
        self.open_table: _Grid | None = None  # one that ended the last page

    def write(self, number: int, lines: Sequence[Line], draft: Draft) -> None:
        steps = Counter(round(above.y - below.y, 0) for above, below in pairwise(lines))
        leading = max((step for step in steps if step > 0), key=steps.__getitem__, default=0)
        leading = min(leading, self.body * 2.5)
        above, self.open_table = self.open_table, None
        at = written = 0
        for is_divided, group in groupby(lines, lambda line: bool(line.cells)):
            run = list(group)
            if is_divided and len(run) >= _LEAST_ROWS and (grid := _grid(run)):
                self._write_text(number, lines[written:at], leading, draft)
                if above and at <= _MARGIN_LINES and _continues(above, grid):
                    grid.rows.insert(0, above.rows[0])
                draft.table(grid.rows)
                written = at + len(run)
                self.open_table = grid if len(lines) - written <= _MARGIN_LINES else None
            at += len(run)
        self._write_text(number, lines[written:], leading, draft)

    def _write_text(self, number: int, lines: Sequence[Line], leading: float, draft: Draft) -> None:
        for level, block in self._blocks(number, lines, leading):
            text = self.hyphens.mend("\n".join([line.text for line in block]))
            first = block[0]
            if not level and len(block) == 1 and first.is_bold and first.size >= self.body:
                level = self.bold_level if self.is_bold_rare and not first.cells else 0
            if (
                level
                and len(block) <= 3
                and not text.endswith((".", ",", ";"))
                and _WORD.search(text)
            ):
                draft.heading(text, level)
            else:
                draft.paragraph(text)

    def _blocks(
        self, number: int, lines: Sequence[Line], leading: float
    ) -> Iterator[tuple[int, list[Line]]]:
        block: list[Line] = []
        level = 0
        for line in lines:
            own = self.levels.get(line.size, 0)
            if not own and self.marked and len(line.text) <= MAX_HEADING:
                own = self.marked.get((number, _key(line.text)), 0)
            if block:
                drop, spanned = block[-1].y - line.y, block[-1].text.count(BROKEN) + 1
                if own:
                    is_near = 0 <= drop < line.size * 1.6 * spanned
                else:  # a rise is the next column, where the sentence may go on
                    is_near = drop < max(leading, line.size) * (spanned + 0.3)
                if own != level or not is_near:
                    yield level, block
                    block = []
            block.append(line)
            level = own
        if block:
            yield level, block


def _grid(lines: Sequence[Line]) -> _Grid | None:
    """The lines as a table, if their gaps line up."""
    columns: list[list[float]] = []
    for left, right, _ in sorted(cell for line in lines for cell in line.cells):
        if columns and left <= columns[-1][1]:
            columns[-1][1] = max(columns[-1][1], right)
        else:
            columns.append([left, right])
    if len(columns) != max(len(line.cells) for line in lines):
        return None
    rows = [[""] * len(columns) for _ in lines]
    for row, line in zip(rows, lines, strict=True):
        for cell in line.cells:
            row[bisect_right(columns, cell.left, key=lambda edges: edges[0]) - 1] += " " + cell.text
    return _Grid(columns, rows)


def _continues(above: _Grid, below: _Grid) -> bool:
    """Whether this is the rest of a table, without its header."""
    return (
        len(above.columns) == len(below.columns)
        and above.rows[0] != below.rows[0]
        and all(
            a[0] < b[1] and b[0] < a[1] for a, b in zip(above.columns, below.columns, strict=True)
        )
    )


def _key(title: str) -> str:
    """Bookmarks often leave out a heading's number."""
    return "".join(title.lower().split()).lstrip("0123456789.")
