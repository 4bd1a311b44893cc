"""A PDF page's text as lines, with what their look says about them."""

import math
import re
from contextlib import closing
from ctypes import c_double, create_string_buffer
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from sluice.ingestion.parsing.formats import symbols
from sluice.ingestion.parsing.positions import RAISED, marked, spelled

BROKEN = "\ufffe"  # PDFium's mark for a hyphen that ended a line; it joins the two lines

_LINE = re.compile(r"\S[^\r\n]*")
_TOKEN = re.compile(r"\S+")
_UNMAPPED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\uffff]")
_BOLD = re.compile(rb"bold|black|heavy|-medi$|cmbx", re.I)
_SYMBOLIC = re.compile(rb"Symbol|Wingdings(?![-\d ])")
_NUMBER = re.compile(r"[0-9][0-9]*+(?:[-−][0-9]++)?")
_RAISE = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_LOWER = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_POWER = re.compile("[⁰¹²³⁴-⁹⁻]+")
_LAM_ALEF = re.compile("[آأإا]ل")
_SHORT = 90  # characters
# In units of the font's size
_PROSE_WIDTH = 0.56  # prose takes less than this for each character
_COLUMN_GAP = 1.0


class Cell(NamedTuple):
    left: float
    right: float
    text: str


class Line(NamedTuple):
    text: str
    size: float  # in points; 0 for text that runs sideways
    y: float  # of its baseline, upwards
    is_bold: bool  # noted of short lines only
    cells: list[Cell]  # if wide gaps divide it


class _Span(NamedTuple):
    text: str
    start: int
    end: int
    left: float
    right: float
    y: float
    size: float

    @property
    def is_wide(self) -> bool:
        return self.right - self.left > _PROSE_WIDTH * self.size * len(self.text)


def lines_of(page: pdfium.PdfPage) -> list[Line]:
    with closing(page.get_textpage()) as layer:
        return _Letters(layer).lines()


def _shown(text: str) -> str:
    text = _UNMAPPED.sub("", text)
    if text.isascii() or not _POWER.search(text):
        return text
    return spelled(_POWER.sub(lambda power: marked(power[0].translate(_LOWER), RAISED), text))


class _Letters:
    """Each question about a letter is a call into C, so most are asked only at a line's ends."""

    def __init__(self, layer: pdfium.PdfTextPage) -> None:
        self.handle = layer.raw
        self.text: str = layer.get_text_range(errors="replace")
        self.is_aligned = len(self.text) == layer.count_chars()
        self.matrix = raw.FS_MATRIX()
        self.point = c_double(), c_double()
        self.font = create_string_buffer(128)
        self.box = raw.FS_RECTF()

    def lines(self) -> list[Line]:
        self.text = _LAM_ALEF.sub(self._in_order, self.text)
        self.text = symbols.PRIVATE.sub(self._symbol, self.text)
        self.text = _NUMBER.sub(self._with_power, self.text)
        spans = self._spans()
        lines = [
            Line(span.text, span.size, span.y, len(span.text) < _SHORT and self._is_bold(span), [])
            for span in spans
        ]
        # Look for gaps word by word only in lines that are wide for their text, and next to a row.
        unseen = {at for at, span in enumerate(spans) if span.size and BROKEN not in span.text}
        suspects = [at for at in unseen if spans[at].is_wide]
        while suspects:
            if (at := suspects.pop()) in unseen:
                unseen.remove(at)
                lines[at].cells.extend(self._cells(spans[at]))
                suspects += (at - 1, at + 1) if lines[at].cells else ()
        return lines

    def _spans(self) -> list[_Span]:
        """PDFium's lines, rejoined where it broke one at a raised, lowered or lone letter."""
        spans: list[_Span] = []
        for found in _LINE.finditer(self.text):
            text = found[0].rstrip()
            start, end = found.start(), found.start() + len(text)
            if not (text := _shown(text)):
                continue
            first, last = self._index(start), self._index(end - 1)
            # The smaller of both ends, so that a large initial makes no heading.
            size = round(min(self._size(first), self._size(last)) * 2) / 2
            left, y = self._origin(first)
            right = self._right(last)
            above = spans[-1] if spans else None
            em = max(above.size, size) if above else 0
            gap, rise = (left - above.right, abs(above.y - y)) if above else (0, 0)
            if above and gap > -em / 4 and rise < (em / 2 if gap < em else em / 20):
                # A footnote's mark must not become part of a word.
                is_close = gap < em / 6 and not text[0].isalnum()
                text = above.text + ("" if is_close else " ") + text
                spans[-1] = above._replace(text=text, end=end, right=right, size=em)
            else:
                spans.append(_Span(text, start, end, left, right, y, size))
        return spans

    def _index(self, at: int) -> int:
        if self.is_aligned:
            return at
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self.handle, at))

    def _size(self, index: int) -> float:
        matrix = self.matrix
        raw.FPDFText_GetMatrix(self.handle, index, matrix)
        size: float = raw.FPDFText_GetFontSize(self.handle, index) * matrix.d
        return abs(size) if math.isfinite(size) and abs(matrix.b) < abs(matrix.a) / 10 else 0

    def _origin(self, index: int) -> tuple[float, float]:
        x, y = self.point
        raw.FPDFText_GetCharOrigin(self.handle, index, x, y)
        return x.value, y.value

    def _right(self, index: int) -> float:
        raw.FPDFText_GetLooseCharBox(self.handle, index, self.box)
        return float(self.box.right)

    def _is_bold(self, span: _Span) -> bool:
        return bool(_BOLD.search(self._font(span.start)) and _BOLD.search(self._font(span.end - 1)))

    def _font(self, at: int) -> bytes:
        self.font.value = b""
        raw.FPDFText_GetFontInfo(self.handle, self._index(at), self.font, len(self.font), None)
        return self.font.value

    def _symbol(self, code: re.Match[str]) -> str:
        font = _SYMBOLIC.search(self._font(code.start()))
        return symbols.in_font(code[0], font[0].decode()) if font else code[0]

    def _with_power(self, number: re.Match[str]) -> str:
        """Raised digits become superscripts, which keeps every letter at its index."""
        start, end = number.span()
        first = start - 1 if self.text[start - 1 : start].strip() else start
        if first == end - 1:
            return number[0]
        base = self._origin(self._index(first))[1]
        rise = self._origin(self._index(end - 1))[1] - base
        if rise <= 0 or not rise / 0.7 < self._size(self._index(first)) < rise * 5:
            return number[0]
        while end > start and self._origin(self._index(end - 1))[1] > base + rise / 2:
            end -= 1
        return number[0][: end - start] + number[0][end - start :].translate(_RAISE)

    def _cells(self, span: _Span) -> list[Cell]:
        cells: list[Cell] = []
        for token in _TOKEN.finditer(self.text, span.start, span.end):
            left = self._origin(self._index(token.start()))[0]
            right = self._right(self._index(token.end() - 1))
            word = _shown(token[0])
            if cells and left - cells[-1].right < _COLUMN_GAP * span.size:
                cells[-1] = Cell(cells[-1].left, right, f"{cells[-1].text} {word}")
            else:
                cells.append(Cell(left, right, word))
        is_list_item = (
            len(cells) == 2 and len(cells[0].text) < 4 and not cells[0].text[-1:].isalnum()
        )
        return cells if len(cells) > 1 and not is_list_item else []

    def _in_order(self, pair: re.Match[str]) -> str:
        """PDFium reverses Arabic letter by letter, also the two that share one ligature."""
        origins = {self._origin(self._index(at)) for at in range(*pair.span())}
        return pair[0][::-1] if len(origins) == 1 else pair[0]
