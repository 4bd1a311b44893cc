"""DOCX, in the usual and the strict standard."""

import re
from collections.abc import Iterator

from sluice.ingestion.parsing.archives import Element, namespace
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import office, word_runs
from sluice.ingestion.parsing.formats.embedded import read_embedded

_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.I)
_BODY_LEVEL = 10
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = ("footnote", "endnote")


def read_docx(file: File, draft: Draft) -> None:
    office.describe(file.archive, draft)
    _Document(file, draft).write()


class _Document:
    def __init__(self, file: File, draft: Draft) -> None:
        self.file = file
        self.archive = file.archive
        self.draft = draft
        part = office.main_part(self.archive)
        self.links = office.Links(self.archive, part)
        self.boxes: dict[Element, Element] = {}
        self.styles = [self.archive.xml(each) for each in self.links.parts("styles")]
        self.positions = word_runs.style_positions(self.styles)
        self.root = self._load(part)
        self.w = w = namespace(self.root)
        self.characters = {w + name: text for name, text in _CHARACTERS.items()}
        self.levels = self._heading_levels()
        self.notes = {
            (f"{w}{kind}Reference", note.get(w + "id")): note
            for kind in _NOTES
            for part in self.links.parts(f"{kind}s")
            for note in self._load(part)
        }
        marks = ("pStyle", "outlineLvl", "numId", "lastRenderedPageBreak", "drawing", "txbxContent")
        self.tags = [
            "{*}t",  # of equations too
            *self.characters,
            *(w + mark for mark in marks),
            *(f"{w}{kind}Reference" for kind in _NOTES),
        ]
        # Word notes where its pages began. Without those notes, page numbers would be a guess.
        self.is_paged = next(self.root.iter(w + "lastRenderedPageBreak"), None) is not None
        self.page = 1
        self.asides: list[Element] = []  # notes and drawings, to follow their paragraph or table

    def _load(self, part: str) -> Element:
        # Tracked changes count as accepted, and tab stops are not tabs.
        root = office.content_of(self.archive, part, "del", "moveFrom", "pPrChange", "tabs", "rt")
        runs = word_runs.Runs(namespace(root), self.positions)
        # In one walk, since walking takes most of the time
        for element in list(root.iter("{*}txbxContent", "{*}oMath", *runs.handlers)):
            if handle := runs.handlers.get(element.tag):
                handle(element)
            elif element.tag.endswith("}oMath"):
                office.flatten_equation(element)
            else:  # a text box lies inside a paragraph, but is no part of its sentence
                self.boxes[element] = root.makeelement("box")
                self.boxes[element].extend(list(element))
        runs.mark_positions()
        return root

    def _heading_levels(self) -> dict[str | None, int]:
        w = self.w
        levels: dict[str | None, int] = {f"Heading{level}": level for level in range(1, 10)}
        bases = {}
        for styles in self.styles:
            for style in styles.iterchildren(w + "style"):
                found = {
                    child.tag: child.get(w + "val", "")
                    for child in style.iter(w + "name", w + "basedOn", w + "outlineLvl")
                }
                key = style.get(w + "styleId")
                if name := _HEADING_STYLE.fullmatch(found.get(w + "name", "")):
                    levels[key] = int(name[1] or 0)
                elif found.get(w + "outlineLvl", "").isdecimal():
                    levels[key] = int(found[w + "outlineLvl"]) + 1
                else:
                    bases[key] = found.get(w + "basedOn")
        for _ in range(3):
            levels |= {key: levels[base] for key, base in bases.items() if base and base in levels}
        return levels

    def write(self) -> None:
        self._write_blocks(self.root)
        self.draft.describe(pages=self.page if self.is_paged else self._stated_pages())
        margins = [self._flat(self._load(part)) for part in self.links.parts("header", "footer")]
        margins += [self._flat(aside) for aside in self.asides]
        self.draft.margins(margins)

    def _stated_pages(self) -> int:
        for part in office.Links(self.archive).parts("extended-properties", "extendedProperties"):
            counts = self.archive.xml(part)
            pages, letters = (counts.findtext("{*}" + name, "") for name in ("Pages", "Characters"))
            # Libraries that write DOCX leave the counts of their empty template.
            if pages.isdecimal() and letters.isdecimal() and int(letters) * 4 > self.draft.length:
                return int(pages[:6])
        return 0

    def _within(self, parent: Element, *tags: str) -> Iterator[Element]:
        """The nearest such elements, through content controls and other wrappers."""
        for child in parent:
            if child.tag in tags:
                yield child
            elif len(child):
                yield from self._within(child, *tags)

    def _write_blocks(self, parent: Element) -> None:
        paragraph = self.w + "p"
        for block in self._within(parent, paragraph, self.w + "tbl", self.w + "altChunk"):
            if block.tag == self.w + "altChunk":
                self._write_import(block)
            elif block.tag != paragraph:
                self._write_table(block)
            else:
                text, level, page = self._read(block)
                if text:
                    self.draft.page(page if self.is_paged else None)
                    if level < _BODY_LEVEL:
                        self.draft.heading(text, level)
                    else:
                        self.draft.paragraph(text)
            if self.asides:
                self._write_asides()

    def _write_import(self, chunk: Element) -> None:
        """A whole file, such as HTML, that Word merges in when it opens the document."""
        for key in chunk.values():
            if link := self.links.pop(str(key), None):
                content, name = self.archive.read(link.part), link.part.rpartition("/")[2]
                if inner := read_embedded(self.file, content, "imported part", name, self.draft):
                    self.draft.include(inner)

    def _write_asides(self) -> None:
        asides, self.asides = self.asides, []
        for aside in asides:
            if aside.tag == self.w + "drawing":
                for link in office.linked_graphics(aside, self.links):
                    office.write_graphic(self.archive, link, self.draft)
            else:
                page = self.page
                self._write_blocks(aside)
                self.page = page

    def _read(self, paragraph: Element) -> tuple[str, int, int]:
        """Its text, its level as a heading, and the page that it starts on."""
        w = self.w
        text = ""
        level, bullet, page = _BODY_LEVEL, "", self.page
        for element in paragraph.iter(self.tags):
            tag = element.tag
            if tag[-2:] == "}t":
                text += element.text or ""
            elif tag in self.characters:
                text += self.characters[tag]
            elif tag == w + "pStyle":
                level = self.levels.get(element.get(w + "val"), _BODY_LEVEL)
            elif tag == w + "outlineLvl":
                level = int(element.get(w + "val", 9)) + 1
            elif tag == w + "numId":
                bullet = "" if element.get(w + "val") == "0" else "- "
            elif tag == w + "lastRenderedPageBreak":
                self.page += 1
                page = page if text.strip() else self.page
            elif tag == w + "drawing":
                self.asides.append(element)
            elif tag == w + "txbxContent":
                self.asides.append(self.boxes[element])
            elif (note := self.notes.pop((tag, element.get(w + "id")), None)) is not None:
                self.asides.append(note)
        text = text.strip()
        return (bullet + text if text and level >= _BODY_LEVEL else text), level, page

    def _flat(self, parent: Element) -> str:
        return " ".join(
            [self._read(each)[0] for each in self._within(parent, self.w + "p")]
        ).strip()

    def _write_table(self, table: Element) -> None:
        w = self.w
        rows = list(self._within(table, w + "tr"))
        if len(rows) == 1 and len(list(self._within(rows[0], w + "tc"))) == 1:  # a frame
            self._write_blocks(rows[0])
            return
        grid: list[tuple[int | None, list[str]]] = []
        for row in rows:
            began = ended = starts = self.page
            cells = [""] * self._count(row.find(f"{w}trPr/{w}gridBefore"), 0)
            for cell in self._within(row, w + "tc"):
                self.page = began  # every cell of a row notes the same break
                text = self._flat(cell)
                ended = max(ended, self.page)
                starts = starts if cells else self.page
                shape = {each.tag: each for each in cell.iterfind(w + "tcPr/*")}
                merged = shape.get(w + "vMerge")
                if not text and merged is not None and merged.get(w + "val") != "restart" and grid:
                    text = "".join(grid[-1][1][len(cells) : len(cells) + 1])
                cells += [text] + [""] * (self._count(shape.get(w + "gridSpan"), 1) - 1)
            grid.append((starts if self.is_paged else None, cells))
            self.page = ended
        self.draft.paged_table(grid)
        for chunk in table.iter(w + "altChunk"):
            self._write_import(chunk)

    def _count(self, element: "Element | None", default: int) -> int:
        return default if element is None else min(int(element.get(self.w + "val", default)), 64)
