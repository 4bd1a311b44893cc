"""Puts into an OpenDocument's text its symbols, superscripts and equations."""

import re

from sluice.ingestion.parsing.archives import Archive, Element, local_name, resolve
from sluice.ingestion.parsing.formats import equations, symbols
from sluice.ingestion.parsing.positions import END, LOWERED, RAISED

_RAISED = re.compile(r"super|0*[1-9]")
_LOWERED = re.compile(r"sub|-0*[1-9]")


def apply_looks(root: Element, *shared: Element) -> None:
    """`shared` has styles that the part uses beside its own."""
    positions: dict[str | None, str] = {}
    fonts: dict[str | None, str] = {}
    for part in (*shared, root):
        for style in part.iterfind("*/{*}style"):
            own = _attributes(style)
            look = _attributes(style.find("{*}text-properties"))
            name, base = own.get("name"), own.get("parent-style-name")
            height = look.get("text-position")
            positions[name] = _position(height) if height else positions.get(base, "")
            # A font that is declared twice gets a number.
            font = look.get("font-name", "").rstrip("0123456789") or look.get("font-family", "")
            fonts[name] = font or fonts.get(base, "")
    for span in root.iter("{*}span"):
        name = _attributes(span).get("style-name")
        if span.text and symbols.is_symbolic(font := fonts.get(name, "")):
            span.text = symbols.in_font(span.text, font)
        if position := positions.get(name):
            span.text = position + (span.text or "")
            span.tail = END + (span.tail or "")


def inline_equations(content: Element, archive: Archive) -> None:
    """Each is a document of its own, in a frame."""
    seen = set()
    for link in list(content.iter("{*}object")):
        part = resolve("", _attributes(link).get("href", "") + "/content.xml")
        frame = link.getparent()
        if frame is None or part in seen or part not in archive:
            continue
        seen.add(part)
        if b"/Math/MathML" in archive.read(part)[:500]:
            math = archive.xml(part)
            if local_name(math) == "math":
                is_inline = next(frame.iterancestors("{*}p", "{*}h"), None) is not None
                del frame[:]
                frame.tag = "span" if is_inline else "p"
                frame.text = equations.from_mathml(math)


def _position(height: str) -> str:
    return RAISED if _RAISED.match(height) else LOWERED if _LOWERED.match(height) else ""


def _attributes(element: "Element | None") -> dict[str, str]:
    items = [] if element is None else element.items()
    return {str(name).rpartition("}")[2]: str(value) for name, value in items}
