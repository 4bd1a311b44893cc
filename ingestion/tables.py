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
DATED = re.compile(r"\b(?:19|20)\d\d\b|\b\d\d?([./-])\d\d?\1\d\d\b")
FENCE = re.compile(r"(?:```+|~~~+) ?\w*")
COMMON_HEADER = re.compile(
    r"(?:\w+[ _]|_)?id|name|title|text|content|body|file(?:[ _]?(?:name|path))?|path", re.IGNORECASE
)
TITLE_ROWS = 20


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
    again: list[str] = []

    def feed() -> Iterator[str]:
        for line in chain(again, lines):
            taken.append(line)
            yield line

    while True:
        try:
            for row in _reader(delimiter, feed(), strict=True):
                taken.clear()
                yield row
        except csv.Error:
            # A quote opened on any of these lines but the last would fail at the same place.
            again = [taken.pop()] if len(taken) > 1 else []
            yield from (_split_alone(delimiter, line) for line in taken)
            taken.clear()
        else:
            return


def _split_alone(delimiter: str, line: str) -> list[str]:
    try:
        return next(_reader(delimiter, [line], strict=True))
    except csv.Error:
        return _split_loosely(delimiter, line)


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
    rows = [[cell.strip() for cell in row] for row in rows[:SAMPLE_ROWS]]
    filled = {
        index: len(cells)
        for index, row in enumerate(rows)
        if (cells := _filled(row)) and not FENCE.fullmatch("".join(cells))
    }
    if not filled:
        return 0
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    wide = [index for index, count in filled.items() if count * 2 > usual][:TITLE_ROWS]
    first = min(filled)
    is_name = filled[first] == 1 and COMMON_HEADER.fullmatch(rows[first][0])
    if is_name and not _signs_of_header(rows[wide[0] :]):
        return first  # one column, whose cells have commas
    # Any one sign also turns up in true headers.
    return max(
        index
        for at, index in enumerate(wide)
        if all(_signs_of_title(rows, above, index) >= 2 for above in wide[:at])
    )


def is_odd_header(row: Sequence[str]) -> bool:
    """Whether it has a number or a date, as titles and data do, and is no series of periods."""
    figures = [cell for cell in row if FIGURE.fullmatch(cell) or DATED.search(cell)]
    return len(figures) == 1 or not all(map(DATED.search, figures))


def _signs_of_title(rows: Sequence[Sequence[str]], above: int, below: int) -> int:
    """How much says that one row is a title, and that a later one is the header."""
    title, header = _filled(rows[above]), _filled(rows[below])
    if title == header or is_odd_header([cell for cell in header if FIGURE.fullmatch(cell)]):
        return 0
    is_label = len(title) > 1 and title[0].endswith(":") and not title[1].endswith(":")
    return (
        2 * is_label
        + (title[0].startswith("#") and title[0] != "#")
        + (sum(1 for cell in title if DATED.search(cell)) == 1)
        + (not all(map(any, rows[above:below])))
        + (len(title) < len(header))
        - (len(title) > len(header))
        + _signs_of_header(rows[below:])
        - _signs_of_header(rows[above:])
    )


def _signs_of_header(rows: Sequence[Sequence[str]]) -> int:
    """In the first row: a common name, a word above figures, a run of years."""
    header, *body = islice(filter(any, rows), 3)
    heads_figures = bool(body) and any(
        name[:1].isalpha() and all(map(FIGURE.fullmatch, cells))
        for name, *cells in zip(header, *body, strict=False)
    )
    years = [int(cell) for cell in header if len(cell) == 4 and cell.isdecimal()]
    has_run = {abs(a - b) for a, b in pairwise(years)} == {1}
    return any(map(COMMON_HEADER.fullmatch, header)) + heads_figures + has_run


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell]
