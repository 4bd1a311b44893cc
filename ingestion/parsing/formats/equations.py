"""Equations on one line, from MathML and from Office's own markup."""

import re
from collections.abc import Sequence

from sluice.ingestion.parsing.archives import Element, local_name, namespace
from sluice.ingestion.parsing.positions import LOWERED, RAISED, marked, spelled

_TERM = re.compile(r"[\w.]*|\([^()]*\)")
_AS_MATHML = {
    "f": "mfrac",
    "sSup": "msup",
    "sSub": "msub",
    "sSubSup": "msubsup",
    "limLow": "munder",
    "limUpp": "mover",
    "m": "mtable",
    "eqArr": "mtable",
    "mr": "mtr",
    "func": "mtr",
}


def linear(name: str, parts: Sequence[str]) -> str:
    """A MathML element, given the text of its children."""
    match name, parts:
        case "mfrac", [above, below]:
            return f" {_term(above)}/{_term(below)} "
        case "msup" | "mover", [base, power]:
            return base + marked(_line(power), RAISED)
        case "msub", [base, index]:
            return base + marked(_line(index), LOWERED)
        case "munder", [base, limit]:
            return f"{base}_{_term(limit)} "
        case "msubsup" | "munderover", [base, low, high]:
            return base + (low and f"_{_term(low)}") + (high and f"^{_term(high)}") + " "
        case "msqrt", _:
            return "√" + _term("".join(parts))
        case "mroot", [base, degree]:
            return f"{_term(base)}^(1/{_term(degree)})"
        case "mtable", _:
            return "; ".join(parts)
        case "mtr", _:
            return " ".join(parts)
        case "semantics", [shown, *_]:  # the rest is its source
            return shown
        case "math", _:
            text = "".join(parts)  # a fraction keeps its distance from a whole number before it
            return " " * text.startswith(" ") + _line(text)
    return "".join(parts)


def _line(text: str) -> str:
    return " ".join(spelled(text).split())


def _term(text: str) -> str:
    text = _line(text)
    return text if _TERM.fullmatch(text) else f"({text})"


def from_mathml(element: Element) -> str:
    parts = [from_mathml(child) for child in element]
    return linear(local_name(element), parts or [(element.text or "").strip()])


def from_office(element: Element) -> str:
    name = local_name(element)
    if name == "t":
        return element.text or ""
    parts = [from_office(child) for child in element if not local_name(child).endswith("Pr")]
    match name, parts:
        case "d", _:
            inner = _sign(element, "sepChr", "|").join(parts)
            return _sign(element, "begChr", "(") + inner + _sign(element, "endChr", ")")
        case "nary", [low, high, body]:
            return linear("munderover", [_sign(element, "chr", "∫"), low, high]) + body
        case "rad", [degree, base]:
            return linear("mroot", [base, degree]) if degree else linear("msqrt", [base])
        case "oMath", _:
            return linear("math", parts)
    return linear(_AS_MATHML.get(name, ""), parts)


def _sign(element: Element, name: str, default: str) -> str:
    found = element.find(f"{element.tag}Pr/{{*}}{name}")
    return default if found is None else found.get(namespace(found) + "val", default)
