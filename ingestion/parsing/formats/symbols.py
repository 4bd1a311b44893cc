"""Fonts that show other characters than a file stores: in Symbol, m is µ."""

import re

_PRIVATE_BASE = 0xF000  # programs store such a font's codes either as they are, or from here
PRIVATE = re.compile("[\uf020-\uf0ff]")

# By the first code of each stretch. The gaps are pieces of tall brackets.
_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
    0x61: "αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xA1: "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
    0xBF: "↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
    0xF1: "⟩∫",
}
# Only the faces, bullets, boxes, arrows and ticks
_WINGDINGS = {0x4A: "☺😐☹", 0x6C: "●❍■□", 0xA7: "▪☐", 0xD8: "➢", 0xDF: "←→↑↓", 0xFB: "✗✓☒☑"}


def _table(stretches: dict[int, str], base: int) -> dict[int, str]:
    return {
        code: shown
        for first, run in stretches.items()
        for code, shown in enumerate(run, base + first)
    }


_FONTS = {"symbol": _SYMBOL, "wingdings": _WINGDINGS}
_PLAIN_CODES = {font: _table(stretches, 0) for font, stretches in _FONTS.items()}
_PRIVATE_CODES = {font: _table(stretches, _PRIVATE_BASE) for font, stretches in _FONTS.items()}


def is_symbolic(font: str) -> bool:
    return font.lower() in _FONTS


def in_font(text: str, font: str) -> str:
    """Letters beside a private code are left alone: LibreOffice gives their whole run its font."""
    if PRIVATE.search(text):
        return private_in_font(text, font)
    return text.translate(_PLAIN_CODES[font.lower()]) if is_symbolic(font) else text


def private_in_font(text: str, font: str) -> str:
    return text.translate(_PRIVATE_CODES[font.lower()]) if is_symbolic(font) else text
