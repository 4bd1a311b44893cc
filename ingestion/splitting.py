"""Cuts a draft into passages, in time that grows with its length alone.

A passage never crosses a heading or a page. Within a section it ends at a paragraph, a table's row
or a sentence if it can. Sentences come before line ends, as most line ends are mere wrapping.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sluice.ingestion.parsing.draft import Draft, Heading, Table


class Chunk(NamedTuple):
    """`text` is the parsed text from `start` to `end`, after the header if it continues a table."""

    text: str
    start: int
    end: int
    page: int | None
    headings: list[str]


class Section(NamedTuple):
    start: int
    body: int  # where the headings that open it end
    end: int
    page: int | None
    headings: list[str]


# Each finds the last break of its kind in a window, since the leading `.*` is greedy.
_PARAGRAPH = re.compile(r".*\n[ \t]*+(?=\n)", re.S)
_SENTENCE = re.compile(
    r""".*(?:[.!?…؟।։።](?<!\b\w\.)(?<!\b\d\d\.)(?<!\b(?:Mr|Ms|Dr|St|No|al|vs)\.)(?<!\b(?:Mrs|Fig)\.)
    ["'”’»)\]]?(?=\s\s?+[^a-z])|[。！？][」』”）]?+)""",
    re.S | re.X,
)
_LINE = re.compile(r".*(?=\n)", re.S)
_CLAUSE = re.compile(r".*(?:[,;:](?=\s)|[，、；])", re.S)
_WORD = re.compile(r".*(?=\s)", re.S)
_WORD_START = re.compile(r"(?<=[\s。！？，、])\S")
_VISIBLE = re.compile(r"\S")


def split(draft: "Draft", size: int, overlap: int = 0) -> list[Chunk]:
    text = draft.text
    cutter = _Cutter(text, draft.tables, size, min(overlap, size // 2))
    return [chunk for section in _sections(draft, text) for chunk in cutter.chunks(section)]


def _sections(draft: "Draft", text: str) -> Iterator[Section]:
    """A heading with nothing under it joins the section that follows on the same page."""
    headings: dict[int, list[Heading]] = {}
    for heading in draft.headings:
        headings.setdefault(heading.start, []).append(heading)
    pages = dict(draft.pages)
    trail: list[Heading] = []
    start = body = 0
    page = None
    for at in sorted(headings.keys() | pages.keys()):
        if at in pages or _VISIBLE.search(text, body, at):
            yield Section(start, body, at, page, [heading.title for heading in trail])
            start = body = at
        page = pages.get(at, page)
        for opened in headings.get(at, ()):
            trail = [heading for heading in trail if heading.level < opened.level]
            trail += [opened] if opened.title else []
            body = opened.end
    yield Section(start, body, len(text), page, [heading.title for heading in trail])


class _Cutter:
    def __init__(self, text: str, tables: list["Table"], size: int, overlap: int) -> None:
        self.text = text
        self.tables = tables
        self.size = size
        self.overlap = overlap

    def chunks(self, section: Section) -> Iterator[Chunk]:
        at = done = section.start
        while visible := _VISIBLE.search(self.text, at, section.end):
            start = visible.start()
            header = self._header_for(start)
            limit = start + self.size - len(header)
            end = section.end if limit >= section.end else self._cut(start, limit, section.body)
            body = self.text[start:end].rstrip()
            if start + len(body) > done:  # else it is all overlap
                done = start + len(body)
                yield Chunk(header + body, start, done, section.page, section.headings)
            at = end if end == section.end else self._resume(start, end)

    def _table_at(self, at: int) -> "Table | None":
        index = bisect_right(self.tables, at, key=lambda table: table.start)
        return self.tables[index - 1] if index and at < self.tables[index - 1].end else None

    def _header_for(self, start: int) -> str:
        table = self._table_at(start)
        if table is None or start < table.body:
            return ""
        room = self.size * 2 // 3
        if table.body - table.start <= room:
            return self.text[table.start : table.body]
        # Too wide: do without the rule under it, and then without its last columns.
        names = self.text[table.start : table.start + room - 1]
        return (names.partition("\n")[0] if "\n" in names else names[: names.rfind("|") + 1]) + "\n"

    def _cut(self, start: int, limit: int, body: int) -> int:
        # Cut after the headings, unless they fill the passage by themselves.
        least = body + 3 if start < body < limit - self.size // 5 else start + 1
        if table := self._table_at(limit):
            row = self.text.rfind("\n", max(least, table.body), limit + 1)
            if row > 0:
                return row
            if table.start > least:
                return table.start
        room = limit - start
        least = max(least, start + room // 5, start + min(self.overlap, room // 2) + room // 10)
        half = max(least, start + room // 2)
        for pattern, floor in (
            (_PARAGRAPH, half),
            (_SENTENCE, half),
            (_PARAGRAPH, least),
            (_SENTENCE, least),
            (_LINE, least),
            (_CLAUSE, half),
            (_WORD, least),
        ):
            found = pattern.match(self.text, floor, limit + 1)
            if found and found.end() <= limit:
                return found.end()
        while limit > least and unicodedata.category(self.text[limit]).startswith("M"):
            limit -= 1  # an accent stays with its letter
        return limit

    def _resume(self, start: int, end: int) -> int:
        """Where the next passage starts. Tables repeat their header instead of overlapping."""
        if not self.overlap or self._table_at(end):
            return end
        back = max(end - self.overlap, start + 1)
        if self._table_at(back) or self._table_at(end - 1):
            return end
        word = _WORD_START.search(self.text, back, end)
        return word.start() if word else back
