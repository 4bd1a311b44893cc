"""What a parser makes of a file: its text, and where the headings, tables and pages lie in it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sluice.ingestion.parsing.positions import spelled

MAX_HEADING = 200
MAX_PROPERTY = 1000


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


class Table(NamedTuple):
    """One row a line. The header runs from `start` to `body`."""

    start: int
    body: int
    end: int


class Page(NamedTuple):
    start: int
    number: int | None


def one_line(text: str) -> str:
    return " ".join(text.split())


def _visible(text: str) -> str:
    """Soft hyphens and BOMs would split words for search. U+F0B7 is the Symbol font's bullet."""
    return spelled(text).replace("\u00ad", "").replace("\ufeff", "").replace("\uf0b7", "•")


def _unused_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    unused: set[int] = set()
    width = 0
    for row in sorted(rows, key=len):  # so that every column in doubt is one of this row's
        unused.update(range(width, width := len(row)))
        if unused:
            unused = {at for at in unused if not row[at].strip()}
    return unused


def _table_line(cells: Sequence[str]) -> str:
    if "|" in "".join(cells):
        cells = [cell.replace("|", "\\|") for cell in cells]
    return one_line(f"| {' | '.join(cells)} |")


def _moment(value: object) -> str | None:
    """ISO 8601 in UTC, which is also assumed of a time without a zone."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str | date):
            moment = datetime.fromisoformat(str(value).strip())
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
            if moment.year > 1601:  # Windows' zero stands for no date
                return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
    return None


class Draft:
    """A parser calls `page`, `heading`, `paragraph` and `table` in reading order."""

    def __init__(self) -> None:
        self.headings: list[Heading] = []
        self.tables: list[Table] = []
        self.pages: list[Page] = []
        self.properties: dict[str, Any] = {}
        self.front_matter: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.length = 0
        self._parts: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def is_blank(self) -> bool:
        return not any(part.strip() for part in self._parts)

    def describe(
        self, *, title: object = None, author: object = None, created: object = None, pages: int = 0
    ) -> None:
        """Note the file's properties. Blanks and bad dates are left out; a first value stays."""
        found = {
            "title": one_line(title)[:MAX_PROPERTY] if isinstance(title, str) else None,
            "author": one_line(author)[:MAX_PROPERTY] if isinstance(author, str) else None,
            "created": _moment(created),
            "pages": pages,
        }
        self.properties = {key: value for key, value in found.items() if value} | self.properties

    def page(self, number: int | None) -> None:
        """What follows is on this page, slide or sheet."""
        if number != (self.pages[-1].number if self.pages else None):
            self.pages.append(Page(self.length, number))

    def heading(self, text: str, level: int = 1) -> None:
        title = one_line(_visible(text))
        if len(title) > MAX_HEADING:  # a paragraph that was given a heading's style
            self.paragraph(text)
        elif title:
            self.headings.append(Heading(self.length, self.length + len(title), level, title))
            self.paragraph(title)

    def close_headings(self) -> None:
        """What follows is under no heading, as a new slide is until its title."""
        self.headings.append(Heading(self.length, self.length, 0, ""))

    def paragraph(self, text: str) -> None:
        text = _visible(text)
        if text and not text.isspace():
            self.append(text.rstrip().lstrip("\n") + "\n\n")

    def table(self, rows: Iterable[Sequence[str]]) -> None:
        """Write a Markdown table whose header is the first row. Empty rows and columns go."""
        filled = [row for row in rows if "".join(row).strip()]
        if unused := _unused_columns(filled):
            filled = [[cell for at, cell in enumerate(row) if at not in unused] for row in filled]
        lines = [_table_line(row) for row in filled]
        if len(lines) < 2:
            self.paragraph("".join(lines)[2:-2])
            return
        header = f"{lines[0]}\n|{' --- |' * len(filled[0])}\n"
        header = _visible(header)
        text = header + _visible("\n".join(lines[1:]))
        self.tables.append(Table(self.length, self.length + len(header), self.length + len(text)))
        self.paragraph(text)

    def paged_table(self, rows: Iterable[tuple[int | None, Sequence[str]]]) -> None:
        """Write a table whose rows each come with their page, repeating the header on each page."""
        filled = [row for row in rows if any(row[1])]
        for page, group in groupby(filled[1:] or filled, itemgetter(0)):
            self.page(page)
            self.table([filled[0][1], *(cells for _, cells in group)][: len(filled)])

    def margins(self, texts: Iterable[str]) -> None:
        """Write each page header and footer once, on no page and under no heading."""
        if worded := [text for text in dict.fromkeys(texts) if any(map(str.isalpha, text))]:
            self.page(None)
            self.close_headings()
            self.paragraph("\n".join(worded))

    def include(self, other: "Draft", *, deeper: int = 0) -> None:
        """Add another file's text, with its headings so much deeper. Its pages are not ours."""
        at = self.length
        self.headings += [
            Heading(at + start, at + end, deeper + level, title)
            for start, end, level, title in other.headings
        ]
        self.tables += [Table(at + start, at + body, at + end) for start, body, end in other.tables]
        self.append(other.text.rstrip("\n") + "\n\n")

    def append(self, text: str) -> None:
        """Add text exactly as it is."""
        self._parts.append(text)
        self.length += len(text)
