"""What a parser makes of a file: its text, and where the headings, tables and pages lie in it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

MAX_HEADING = 200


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

    def page(self, number: int | None) -> None:
        """What follows is on this page, slide or sheet."""
        self.pages.append(Page(self.length, number))

    def heading(self, text: str, level: int = 1) -> None:
        title = one_line(text)
        if len(title) > MAX_HEADING:  # a paragraph that was given a heading's style
            self.paragraph(text)
        elif title:
            self.headings.append(Heading(self.length, self.length + len(title), level, title))
            self.paragraph(title)

    def paragraph(self, text: str) -> None:
        if text and not text.isspace():
            self.append(text.rstrip().lstrip("\n") + "\n\n")

    def table(self, rows: Iterable[Sequence[str]]) -> None:
        """Write a Markdown table whose header is the first row. Empty rows and columns go."""
        filled = [cells for row in rows if any(cells := [one_line(cell) for cell in row])]
        used = {column for row in filled for column, cell in enumerate(row) if cell}
        lines = [
            " | ".join([cell.replace("|", "\\|") for at, cell in enumerate(row) if at in used])
            for row in filled
        ]
        if len(lines) < 2:
            self.paragraph("".join(lines))
            return
        header = f"| {lines[0]} |\n|{' --- |' * (lines[0].count(' | ') + 1)}\n"
        text = header + "| " + " |\n| ".join(lines[1:]) + " |"
        self.tables.append(Table(self.length, self.length + len(header), self.length + len(text)))
        self.paragraph(text)

    def append(self, text: str) -> None:
        """Add text exactly as it is."""
        self._parts.append(text)
        self.length += len(text)
