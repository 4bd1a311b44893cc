"""RTF as text with control characters for its structure, which striprtf alone would drop."""

import re
from typing import NamedTuple

from striprtf.striprtf import rtf_to_text

from sluice.ingestion.parsing.formats import symbols
from sluice.ingestion.parsing.positions import LOWERED, RAISED, marked

CELL, IN_TABLE = "\x01", "\x03"
ROW = "\x02"  # before and after the right edges of the row's cells
HEADING = "\x04"  # before its level
NOTE, MARGIN, CLOSE = "\x05", "\x06", "\x07"  # around a note or text box, or a header or footer
_LOOK = "\x08"  # before and after the number of the look that what follows has

_MAX_CELLS = 64
_MARKS = {"cell": CELL, "intbl": IN_TABLE, "nestcell": " "}
_MARKS |= {f"outlinelevel{level}": f"{HEADING}{level + 1}" for level in range(9)}
_ASIDES = dict.fromkeys(("footnote", "shptxt", "dptxbxtext"), NOTE)
_ASIDES |= {edge + pages: MARGIN for edge in ("header", "footer") for pages in ("", *"lrf")}
_WRAPPERS = ("shp", "shpinst", "shpgrp", "do")  # of text boxes; striprtf would skip all within
_POSITIONS = {"super": RAISED, "sub": LOWERED, "nosupersub": ""}
_OTHERS = ("s", "f", "outlinelevel", "plain", "deleted", "trowd", "cellx", "row")
_WORDS = "|".join(filter(str.isalpha, [*_MARKS, *_ASIDES, *_WRAPPERS, *_POSITIONS, *_OTHERS]))
_TOKEN = re.compile(rf"[{{}}]|\\(?:[\\{{}}]|(?:\*\s*+\\)?({_WORDS})(?![a-zA-Z])(-?\d{{1,9}})? ?)")
_HEADING_STYLE = re.compile(r"\\(s\d+)[^;{}]{0,1000}?[ \n](?:heading ([1-9])|title);", re.I)
_SYMBOL_FONT = re.compile(r"\\f(\d+)[^;]{0,80}?\\fcharset2\b[^;]{0,80}?\b(Symbol|Wingdings)[;{]")
# Word leaves the result of such a field empty.
_SYMBOL_FIELD = re.compile(
    r'SYMBOL (\d{2,3}) \\\\f "(\w+)"[^{}]{0,40}+\}++\s*+'
    r"\{\\fldrslt(?:\s*+\\[a-z]++\d*+)*+\s*+(?=\})"
)
_LINE = re.compile(r"[^\n]+")


class _Look(NamedTuple):
    position: str = ""
    font: str = ""  # if it is one of symbols
    is_deleted: bool = False

    def show(self, text: str) -> str:
        if self.is_deleted:
            return ""
        text = symbols.in_font(text, self.font) if self.font else text
        return (
            _LINE.sub(lambda line: marked(line[0], self.position), text) if self.position else text
        )


_USUAL = _Look()


def plain_text(source: str) -> str:
    text: str = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    # RTF writes a character beyond the basic plane as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def marked_text(source: str) -> str:
    marker = _Marker(source)
    # striprtf has no code page for symbols. This one keeps their codes.
    source = re.sub(r"\\fcharset2\b", r"\\fcharset0", _SYMBOL_FIELD.sub(_with_result, source))
    first, *rest = plain_text(_TOKEN.sub(marker.rewrite, source)).split(_LOOK)
    looks = {str(number): look for look, number in marker.numbers.items()}
    runs = zip(rest[::2], rest[1::2], strict=False)
    return first + "".join([looks.get(number, _USUAL).show(text) for number, text in runs])


def _with_result(field: re.Match[str]) -> str:
    shown = symbols.in_font(chr(int(field[1])), field[2])
    return rf"{field[0]}{{\plain\uc0\u{ord(shown)} }}"


class _Marker:
    """Follows the groups, as a look lasts to the end of its own."""

    def __init__(self, source: str) -> None:
        styles = _HEADING_STYLE.findall(source)
        self.marks = _MARKS | {style: HEADING + (level or "0") for style, level in styles}
        self.fonts = dict(_SYMBOL_FONT.findall(source)) if "\\fcharset2" in source else {}
        self.numbers = {_USUAL: 0}
        self.look = _USUAL
        self.edges: tuple[str, ...] = ()
        self.is_aside = False
        self.outer: list[tuple[_Look, tuple[str, ...], bool]] = []

    def rewrite(self, token: re.Match[str]) -> str:
        if token[1]:
            return self._word(token[1], token[2] or "", token[0])
        if token[0] == "{":
            self.outer.append((self.look, self.edges, self.is_aside))
            self.is_aside = False
        elif token[0] == "}" and self.outer:
            closing = self._mark(CLOSE) if self.is_aside else ""
            look, self.edges, self.is_aside = self.outer.pop()
            return closing + "}" + self._change(look)
        return token[0]

    def _word(self, word: str, number: str, source: str) -> str:
        look = self.look
        if mark := self.marks.get(word + number):
            return self._mark(mark)
        if word == "f":
            font = self.fonts.get(number, "")
            return source if font == look.font else source + self._change(look._replace(font=font))
        if word == "plain":
            return source + self._change(_USUAL)
        if word == "deleted":
            return "{}" + self._change(look._replace(is_deleted=number != "0"))
        if word in _POSITIONS:
            position = "" if number == "0" else _POSITIONS[word]
            return "{}" + self._change(look._replace(position=position))
        if word in _ASIDES and not look.is_deleted and not self.is_aside:
            self.is_aside = True
            return self._change(_USUAL) + self._mark(_ASIDES[word])
        if word == "row":
            return self._mark(rf"{ROW}{' '.join(self.edges)}{ROW}\par ")
        if word == "trowd":
            self.edges = ()
        elif word == "cellx" and number:
            self.edges = (*self.edges[:_MAX_CELLS], number)
        return "{}" if word in _WRAPPERS else source

    def _change(self, look: _Look) -> str:
        if look == self.look:
            return ""
        self.look = look
        # The empty group ends any control word before the mark.
        return f"{{}}{_LOOK}{self.numbers.setdefault(look, len(self.numbers))}{_LOOK}"

    def _mark(self, mark: str) -> str:
        look = self.look
        return f"{self._change(_USUAL)}{{}}{mark}{self._change(look)}"
