"""Folds text for comparison, and splits combined text into its parts."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from sluice.metadata.values.dates import DATE_WITH_COMMA

PROSE = 64
SEPARATORS = ("、", ";", "；", "|", ",", "，")
_ANY = re.compile("[、;；|,，]")
_STRONG = re.compile("[、;；|]")
_IN_LIST = re.compile("、")
_COMMA = re.compile(r"(?:(?<!\d)[,，]|[,，](?!\d))(?!\s*+(?:inc|ltd|llc|jr)\b)", re.IGNORECASE)
_CLOSERS = dict(zip("([{<（［｛【《「『", ")]}>）］｝】》」』", strict=True))
_BRACKET = re.compile(f"[{re.escape(''.join([*_CLOSERS, *_CLOSERS.values()]))}]")
_LOOSE_MARKS = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def fold(text: str) -> str:
    if text.isascii():
        return " ".join(text.lower().split())
    # Case folding can leave text that is not normalised.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())


def loosen(folded: str) -> str:
    """Without Latin accents and curly quotes. Other scripts keep their marks: й is not и."""
    return folded if folded.isascii() else _LOOSE_MARKS.sub("", folded.translate(_plain_letters()))


@cache
def _plain_letters() -> dict[int, str]:
    table = dict(zip(map(ord, "‘’‚‛ʼ“”„‟ı"), "'''''\"\"\"\"i", strict=True))
    for point in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00)):
        name = unicodedata.name(chr(point), "")
        if letter := re.match(r"LATIN SMALL LETTER (\w) WITH", name):
            table[point] = letter[1].lower()
    return table


def split(text: str, *, in_list: bool) -> list[str]:
    """The parts of undeclared text; the text alone if it is not a combination."""
    if not _ANY.search(text):
        return [text]
    masked = _without_brackets(text)
    if in_list:
        separator = _IN_LIST
    elif _STRONG.search(masked):
        separator = _STRONG
    else:
        separator = _COMMA
        masked = DATE_WITH_COMMA.sub(lambda date: "_" * len(date[0]), masked)
    cuts = [-1, *(found.start() for found in separator.finditer(masked)), len(text)]
    parts = [text[start + 1 : end].strip() for start, end in zip(cuts, cuts[1:], strict=False)]
    if any(len(part) > PROSE for part in parts):
        return [text]
    return [part for part in parts if part] or [text]


def split_on(text: str, separators: Sequence[str]) -> list[str]:
    longest_first = sorted(separators or SEPARATORS, key=len, reverse=True)
    parts = re.split("|".join(map(re.escape, longest_first)), text)
    return [part.strip() for part in parts if part.strip()]


def _without_brackets(text: str) -> str:
    """Blanks out what lies in brackets. One that is never closed is an ordinary character."""
    opened: dict[str, list[int]] = {}
    spans: list[tuple[int, int]] = []
    for found in _BRACKET.finditer(text):
        if found[0] in _CLOSERS:
            opened.setdefault(_CLOSERS[found[0]], []).append(found.start())
        elif opened.get(found[0]):
            start = opened[found[0]].pop()
            while spans and spans[-1][1] > start:
                start = min(start, spans.pop()[0])
            spans.append((start, found.end()))
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], "_" * (end - start)]
        done = end
    return "".join(pieces) + text[done:]
