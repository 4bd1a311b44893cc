"""What DOCX, PPTX and XLSX share: parts that link to each other, and their properties."""

import posixpath
from typing import NamedTuple

from sluice.ingestion.parsing.archives import Archive, Element, namespace, resolve
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.formats import equations, symbols
from sluice.ingestion.parsing.positions import LOWERED, RAISED, marked


class Link(NamedTuple):
    kind: str  # the last word of its type, which the strict and the usual standard share
    part: str


class Links(dict[str, Link]):
    """A part's links by id. Those that lead out of the file are left out."""

    def __init__(self, archive: Archive, part: str = "") -> None:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        for link in archive.xml(listing) if listing in archive else ():
            if link.get("TargetMode") != "External":
                target = resolve(part, link.get("Target", ""))
                if target in archive:
                    self[link.get("Id", "")] = Link(link.get("Type", "").split("/")[-1], target)

    def parts(self, *kinds: str) -> list[str]:
        return [link.part for link in self.values() if link.kind in kinds]


def main_part(archive: Archive) -> str:
    return next(iter(Links(archive).parts("officeDocument")), "")


def content_of(archive: Archive, part: str, *gone: str) -> Element:
    """A part's XML, without those elements, or the copy of drawings kept for older programs."""
    from lxml import etree

    root = archive.xml(part)
    etree.strip_elements(root, "{*}Fallback", *(namespace(root) + name for name in gone))
    return root


def flatten_equation(equation: Element) -> None:
    """Make it a piece of text."""
    text = equations.from_office(equation)
    equation.clear()
    equation.tag, equation.text = namespace(equation) + "t", text


def describe(archive: Archive, draft: Draft) -> None:
    for part in Links(archive).parts("core-properties"):
        core = archive.xml(part)
        draft.describe(
            title=core.findtext("{*}title"),
            author=core.findtext("{*}creator"),
            created=core.findtext("{*}created"),
        )


def drawn_paragraphs(element: Element) -> list[str]:
    """The text of shapes, cells and diagrams."""
    for equation in list(element.iter("{*}oMath")):
        flatten_equation(equation)
    return [
        "".join([_drawn_text(piece) if piece.tag[-1] == "t" else "\n" for piece in pieces])
        for paragraph in element.iter("{*}p")
        if (pieces := list(paragraph.iter("{*}t", "{*}br")))
    ]


def _drawn_text(piece: Element) -> str:
    text, look = piece.text or "", piece.getprevious()
    if look is None or not look.tag.endswith("}rPr"):
        return text
    for font in look.iterchildren("{*}latin", "{*}sym"):
        # The font for symbols is often named on ordinary text too.
        show = symbols.private_in_font if font.tag.endswith("sym") else symbols.in_font
        text = show(text, font.get("typeface", ""))
    height = look.get("baseline", "").strip("0.%")
    return marked(text, height and (LOWERED if height[0] == "-" else RAISED))


def write_graphic(archive: Archive, link: Link, draft: Draft) -> None:
    """SmartArt as its text, and a chart as its titles and a table of its data."""
    if link.kind == "diagramData":
        draft.paragraph("\n".join(drawn_paragraphs(archive.xml(link.part))))
    elif link.kind == "chart":
        chart = archive.xml(link.part)
        draft.paragraph("\n".join(drawn_paragraphs(chart)))
        labels: dict[str, str] = {}
        columns = []
        for series in chart.iter("{*}ser"):
            labels |= _points(series, "cat") | _points(series, "xVal")
            values = _points(series, "val") | _points(series, "yVal")
            columns.append((series.findtext("{*}tx//{*}v", ""), values))
        rows = [[label, *(data.get(at, "") for _, data in columns)] for at, label in labels.items()]
        draft.table([["", *(name for name, _ in columns)], *rows])


def _points(series: Element, axis: str) -> dict[str, str]:
    points = series.iterfind(f"{{*}}{axis}//{{*}}pt")
    return {point.get("idx", ""): point.findtext("{*}v", "") for point in points}


def linked_graphics(element: Element, links: Links) -> list[Link]:
    return [
        links[value]
        for reference in element.iter("{*}chart", "{*}relIds")
        for value in map(str, reference.values())
        if value in links
    ]
