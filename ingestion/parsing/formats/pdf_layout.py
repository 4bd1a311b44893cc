"""Finds a PDF's headings and paragraphs, which the file knows only as lines of some size."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from ctypes import c_double
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from sluice.ingestion.parsing.draft import MAX_HEADING, Draft

_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN = "\ufffe"  # PDFium's mark for a hyphen that ended a line
_BROKEN_WORD = re.compile(rf"{_BROKEN}(\w*)")
_UNMAPPED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\uffff]")
_WORD = re.compile(r"[^\W\d]{2}")
_LAM_ALEF = re.compile("[آأإا]ل")
_LARGER = 1.15


class Line(NamedTuple):
    text: str
    size: float  # in points
    y: float  # of its baseline, upwards


def lines_of(page: pdfium.PdfPage) -> list[Line]:
    with closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range(errors="replace")
        handle, matrix, x, y = layer.raw, raw.FS_MATRIX(), c_double(), c_double()
        is_aligned = len(text) == layer.count_chars()

        def index_of(at: int) -> int:
            return at if is_aligned else int(raw.FPDFText_GetCharIndexFromTextIndex(handle, at))

        def size_at(index: int) -> float:
            raw.FPDFText_GetMatrix(handle, index, matrix)
            return float(raw.FPDFText_GetFontSize(handle, index) * math.hypot(matrix.c, matrix.d))

        def origin_at(index: int) -> tuple[float, float]:
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            return x.value, y.value

        def in_order(pair: re.Match[str]) -> str:
            """PDFium reverses Arabic letter by letter, also the two that share one ligature."""
            is_ligature = origin_at(index_of(pair.start())) == origin_at(index_of(pair.end() - 1))
            return pair[0][::-1] if is_ligature else pair[0]

        lines = []
        for found in _LINE.finditer(_LAM_ALEF.sub(in_order, text)):
            line = found[0].rstrip()
            first, last = index_of(found.start()), index_of(found.start() + len(line) - 1)
            # The smaller of both ends, so that a large initial makes no heading.
            size = round(min(size_at(first), size_at(last)) * 2) / 2
            if line := _UNMAPPED.sub("", line):
                lines.append(Line(line, size, origin_at(first)[1]))
        return lines


class Layout:
    """A heading is a line that a bookmark names, or a few that are larger than the body text."""

    def __init__(
        self, pages: Mapping[int, Sequence[Line]], bookmarks: Sequence[tuple[int, int, str]]
    ) -> None:
        self.bookmarks = {(page, _key(title)): level for page, level, title in bookmarks}
        sizes: Counter[float] = Counter()
        for lines in pages.values():
            for line in lines:
                sizes[line.size] += len(line.text)
        body = max(sizes, key=sizes.__getitem__, default=0)
        larger = sorted((size for size in sizes if size > body * _LARGER), reverse=True)
        self.levels = {size: level for level, size in enumerate(larger, 1)}
        # Bookmarks know the levels better than sizes do, so the sizes that they name take theirs.
        for number, lines in pages.items() if bookmarks else ():
            for line in lines:
                if level := self.bookmarks.get((number, _key(line.text))):
                    self.bookmarks[number, _key(line.text)] = self.levels.get(
                        line.size, len(larger) + level
                    )
        text = " ".join(line.text for lines in pages.values() for line in lines)
        self.compounds = _compounds(text) if _BROKEN in text else set()

    def write(self, number: int, lines: Sequence[Line], draft: Draft) -> None:
        for level, texts in self._blocks(number, lines):
            text = _BROKEN_WORD.sub(self._mend, "\n".join(texts))
            is_prose = len(texts) > 3 or len(text) > MAX_HEADING or text.endswith((".", ",", ";"))
            if level and not is_prose and _WORD.search(text):
                draft.heading(text, level)
            else:
                draft.paragraph(text)

    def _blocks(self, number: int, lines: Sequence[Line]) -> Iterator[tuple[int, list[str]]]:
        steps = Counter(round(above.y - below.y) for above, below in pairwise(lines))
        leading = max((step for step in steps if step > 0), key=steps.__getitem__, default=0)
        block: list[str] = []
        level, y = 0, 0.0
        for line in lines:
            own = self.levels.get(line.size, 0)
            if self.bookmarks and len(line.text) <= MAX_HEADING:
                own = self.bookmarks.get((number, _key(line.text)), own)
            # A line that was joined at a hyphen spans two or more.
            spanned = block[-1].count(_BROKEN) + 1 if block else 1
            is_apart = y - line.y > max(leading, line.size) * (spanned + (1 if own else 0.3))
            if block and (own != level or is_apart):
                yield level, block
                block = []
            block.append(line.text)
            level, y = own, line.y
        if block:
            yield level, block

    def _mend(self, broken: re.Match[str]) -> str:
        """Join a word that was broken over two lines, unless it has a hyphen elsewhere too."""
        before = _word_before(broken.string, broken.start())
        after = broken[1]
        keeps = (before.lower(), after.lower()) in self.compounds or (
            not after[:1].islower() and not before.isupper()
        )
        return "-" + after if keeps else after


def _word_before(text: str, at: int) -> str:
    start = at
    while start > max(at - 40, 0) and text[start - 1].isalnum():
        start -= 1
    return text[start:at]


def _compounds(text: str) -> set[tuple[str, str]]:
    text = text.lower()
    return {(_word_before(text, found.start()), found[1]) for found in re.finditer(r"-(\w+)", text)}


def _key(title: str) -> str:
    """Bookmarks often leave out a heading's number."""
    return "".join(title.lower().split()).lstrip("0123456789.")
