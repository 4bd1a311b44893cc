"""Raised and lowered text on one line. Readers mark it, and the draft spells it out."""

import re

# Unicode keeps these code points for a program's own use.
RAISED, LOWERED, END = "\ufdd0", "\ufdd1", "\ufdd2"

_PLAIN = f"[^{RAISED}{LOWERED}{END}]*+"
_MARK = re.compile(f"[{RAISED}{LOWERED}{END}]")
_MARKED = re.compile(f"([{RAISED}{LOWERED}])({_PLAIN}){END}")
_RUNS = re.compile(rf"([{RAISED}{LOWERED}]){_PLAIN}(?:{END}\1{_PLAIN})++")
_ORDINAL = re.compile(r"[\dIVX](?i:st|nd|rd|th|er?|re|[eè]me|ère)|\d[oaºª]|M(?:me|lle)s?|[Nn]o")
_LENGTH = re.compile(r"(?<![^\W\d])(?:[kcdm]?m|ft)\Z")
_POWERS = {"2": "²", "3": "³"}
_SUM = re.compile(r"\w ?[-+−/] ?\w")


def marked(text: str, position: str) -> str:
    """`position` is RAISED, LOWERED or empty."""
    return position + text + END if position and text else text


def spelled(text: str) -> str:
    """10^6, since search folds 10⁶ to 106. Words such as 1st and H2O stay whole."""
    if RAISED not in text and LOWERED not in text and END not in text:
        return text
    text = _RUNS.sub(lambda runs: runs[0].replace(END + runs[1], ""), text)
    # Twice, for a power of a power
    return _MARK.sub("", _MARKED.sub(_spell, _MARKED.sub(_spell, text)))


def _spell(found: re.Match[str]) -> str:
    position, text = found.groups()
    before = found.string[max(found.start() - 4, 0) : found.start()].removesuffix(END)
    after = found.string[found.end() : found.end() + 2]
    last = before[-1:].strip().strip(RAISED + LOWERED)
    if position == LOWERED:
        return f"_{text}" if last.isdigit() and text[:1].isdigit() else text
    if not any(map(str.isalnum, text)) or text[0] == "[" or _ORDINAL.fullmatch(last + text.strip()):
        return text
    if after in ("/" + LOWERED, "⁄" + LOWERED):  # a fraction, perhaps after a whole number
        return f" {text}" if last.isdigit() else text
    gap = " " if after[:1].isalnum() or text[-1].isspace() else ""
    text = text.rstrip()
    if not last or text[0].isspace():
        return text + gap
    if text in _POWERS and _LENGTH.search(before):
        return _POWERS[text] + gap
    return f"^({text}){gap}" if _SUM.search(text) and text[0] != "(" else f"^{text}{gap}"
