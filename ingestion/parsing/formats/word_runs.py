"""Puts into a DOCX's text what only the look of its runs says: symbols and superscripts."""

import re
from collections.abc import Iterable, Mapping

from sluice.ingestion.parsing.archives import Element, namespace
from sluice.ingestion.parsing.formats import symbols
from sluice.ingestion.parsing.positions import LOWERED, RAISED, marked

LOOKS = ("rFonts", "rStyle", "vertAlign", "sym")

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


def apply_looks(looks: Iterable[Element], w: str, styles: Mapping[str, str]) -> None:
    """`looks` are the elements named in LOOKS, in the document's order."""
    positions: dict[Element, str] = {}
    for look in looks:
        name = look.tag[len(w) :]
        if name == "rFonts":
            if symbols.is_symbolic(font := look.get(w + "ascii", "")):
                for text in _texts(look, w):
                    text.text = symbols.in_font(text.text or "", font)
        elif name != "sym":  # a run's own position comes after its style, and wins
            known = styles if name == "rStyle" else _POSITIONS
            positions |= dict.fromkeys(_texts(look, w), known.get(look.get(w + "val", ""), ""))
        elif _CODE.fullmatch(code := look.get(w + "char", "")):
            look.tag = w + "t"
            look.text = symbols.in_font(chr(int(code, 16)), look.get(w + "font", ""))
    for text, position in positions.items():
        text.text = marked(text.text or "", position)


def _texts(look: Element, w: str) -> list[Element]:
    properties = look.getparent()
    return [] if properties is None else list(properties.itersiblings(w + "t"))
