"""Finds the separator, the cells and the header of a table as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice, pairwise

# In order of preference: commas also turn up in prose and in numbers.
DELIMITERS = "\t;,|"
SAMPLE_ROWS = 60
SAMPLE_CHARACTERS = 64_000  # below the csv module's limit for one field
EXCEL_HINT = re.compile(r'"?sep=([^\w "\r\n])"?[,;\t]*\s*', re.IGNORECASE)
FIGURE = re.compile(r"[-+]?\d[\d\s.,:/-]*")


class Unclosed(list[str]):
    """The cells of a line that opens a quote and never closes it, split at every separator."""


def delimiter_of(sample: str) -> str:
    """The separator that splits most rows, and splits them most evenly."""
    lines = list(StringIO(sample[:SAMPLE_CHARACTERS], newline=""))

    def fit(delimiter: str) -> int:
        # A quote still open at the sample's end may be a long cell's, or a stray one.
        return max(_evenness(read(delimiter, iter(lines))) for read in (_reader, _split))

    best = max(DELIMITERS, key=fit)
    return best if fit(best) else ","


def _evenness(rows: Iterable[list[str]]) -> int:
    widths = [len(row) for row in islice(rows, SAMPLE_ROWS) if "".join(row).strip()]
    split = Counter(width for width in widths if width > 1)
    if not split or split.total() * 4 < len(widths):
        return 0
    return split.total() + max(split.values())


def delimited_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """The rows of CSV or TSV, whose lines keep their ends. Raises `csv.Error` while reading."""
    return _split(*sniff(lines))


def sniff(lines: Iterable[str]) -> tuple[str, Iterator[str]]:
    """The separator, and the lines without Excel's `sep=` line."""
    lines = iter(lines)
    head = list(islice(lines, SAMPLE_ROWS * 4))
    if head and (hint := EXCEL_HINT.fullmatch(head[0])):
        return hint[1], chain(head[1:], lines)
    return delimiter_of("".join(head)), chain(head, lines)


def _reader(delimiter: str, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(delimiter: str, lines: Iterator[str]) -> Iterator[list[str]]:
    """Like `csv.reader`, but a stray quote affects its own row and not those that follow."""
    taken: list[str] = []
    returned: list[str] = []

    def feed() -> Iterator[str]:
        while line := (returned.pop() if returned else next(lines, "")):
            taken.append(line)
            yield line

    while True:
        try:
            for row in _reader(delimiter, feed(), strict=True):
                taken.clear()
                yield row
        except csv.Error:
            line, *others = taken
            taken.clear()
            returned.extend(reversed(others))
            yield _split_loosely(delimiter, line)
        else:
            return


def _split_loosely(delimiter: str, line: str) -> list[str]:
    """A line whose quoted cell never ends, or goes on after the quote like `"Heroes" by Bowie`."""
    literal = line.rstrip("\r\n").split(delimiter)
    if line.count('"') % 2:
        return Unclosed(literal)
    cells = next(_reader(delimiter, [line]))
    if len(literal) != len(cells):
        return cells
    # Spaces after a closing quote are only padding.
    return [
        cell if text.strip() == f'"{cell.strip()}"' else text
        for cell, text in zip(cells, literal, strict=True)
    ]


def header_index(rows: Sequence[Sequence[str]]) -> int:
    """Which of a table's first rows names its columns, below any titles and notes."""
    filled = {
        index: count
        for index, row in enumerate(rows[:SAMPLE_ROWS])
        if (count := sum(1 for cell in row if cell.strip()))
    }
    if not filled:
        return 0
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    wide = [index for index, count in filled.items() if count * 2 > usual]
    for index, below in pairwise(wide):
        is_note = rows[index][0].startswith("#") or index + 1 not in filled
        if filled[below] <= filled[index] or not (is_note or _heads_figures(rows[below:])):
            return index
    return wide[-1]


def _heads_figures(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is all words while the second has a number or a date."""
    figures = [any(FIGURE.fullmatch(cell.strip()) for cell in row) for row in rows[:2]]
    return figures == [False, True]
