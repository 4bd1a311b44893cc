"""Finds the separator and the header of a table as people save it."""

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


def delimiter_of(sample: str) -> str:
    """The separator that splits most rows, and splits them most evenly."""

    def fit(delimiter: str) -> int:
        rows = _reader(StringIO(sample[:SAMPLE_CHARACTERS], newline=""), delimiter)
        widths = [len(row) for row in islice(rows, SAMPLE_ROWS) if "".join(row).strip()]
        split = Counter(width for width in widths if width > 1)
        if not split or split.total() * 4 < len(widths):
            return 0
        return split.total() + max(split.values())

    best = max(DELIMITERS, key=fit)
    return best if fit(best) else ","


def delimited_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """The rows of CSV or TSV, whose lines keep their ends. Raises `csv.Error` while reading."""
    delimiter, lines = sniff(lines)
    return _reader(lines, delimiter)


def sniff(lines: Iterable[str]) -> tuple[str, Iterator[str]]:
    """The separator, and the lines without Excel's `sep=` line."""
    lines = iter(lines)
    head = list(islice(lines, SAMPLE_ROWS * 4))
    if head and (hint := EXCEL_HINT.fullmatch(head[0])):
        return hint[1], chain(head[1:], lines)
    return delimiter_of("".join(head)), chain(head, lines)


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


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
