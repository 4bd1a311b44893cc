"""Puts into a DOCX's text what only the look of its runs says: symbols and superscripts."""

import re
from collections.abc import Callable, Iterable, Mapping

from sluice.ingestion.parsing.archives import Element, namespace
from sluice.ingestion.parsing.formats import symbols
from sluice.ingestion.parsing.positions import LOWERED, RAISED, marked

_POSITIONS = {"superscript": RAISED, "subscript": LOWERED}
_CODE = re.compile(r"(?![dD][89a-fA-F]..|0*[01]?.\Z|[fF]{3}.)[0-9a-fA-F]{2,4}")  # that XML can hold


def style_positions(parts: Iterable[Element]) -> dict[str, str]:
    """Of the character styles that raise or lower."""
    return {
        style.get(w + "styleId", ""): _POSITIONS.get(found.get(w + "val", ""), "")
        for styles in parts
        for w in [namespace(styles)]
        for found in styles.iter(w + "vertAlign")
        for style in found.iterancestors(w + "style")
    }


class Runs:
    """Give each element to its tag's handler in the document's order, then mark the positions."""

    def __init__(self, w: str, styles: Mapping[str, str]) -> None:
        self.w = w
        self.positions: dict[Element, str] = {}
        self.handlers: dict[str, Callable[[Element], None]] = {
            w + "rFonts": self._font,
            w + "sym": self._symbol,
            w + "rStyle": lambda look: self._position(look, styles),
            w + "vertAlign": lambda look: self._position(look, _POSITIONS),  # later, so it wins
        }

    def mark_positions(self) -> None:
        for text, position in self.positions.items():
            text.text = marked(text.text or "", position)

    def _font(self, look: Element) -> None:
        if (font := look.get(self.w + "ascii")) and symbols.is_symbolic(font):
            for text in self._texts(look):
                text.text = symbols.in_font(text.text or "", font)

    def _symbol(self, symbol: Element) -> None:
        if _CODE.fullmatch(code := symbol.get(self.w + "char", "")):
            symbol.tag = self.w + "t"
            symbol.text = symbols.in_font(chr(int(code, 16)), symbol.get(self.w + "font", ""))

    def _position(self, look: Element, known: Mapping[str, str]) -> None:
        position = known.get(look.get(self.w + "val", ""), "")
        self.positions |= dict.fromkeys(self._texts(look), position)

    def _texts(self, look: Element) -> list[Element]:
        properties = look.getparent()
        return [] if properties is None else list(properties.itersiblings(self.w + "t"))
