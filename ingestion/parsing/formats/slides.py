"""PPTX: each slide's title, shapes, tables, charts and notes."""

from sluice.ingestion.parsing.archives import Archive, Element
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import office

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "sldImg", "hdr", "ftr")


def read_pptx(file: File, draft: Draft) -> None:
    archive = file.archive
    part = office.main_part(archive)
    links = office.Links(archive, part)
    slides = [
        links[str(value)].part
        for slide in archive.xml(part).iterfind("{*}sldIdLst/{*}sldId")
        for name, value in slide.items()
        if name != "id"
    ]
    office.describe(archive, draft)
    draft.describe(pages=len(slides))
    for number, slide in enumerate(slides, 1):
        draft.page(number)
        draft.close_headings()
        _write_slide(archive, slide, draft)


def _write_slide(archive: Archive, part: str, draft: Draft) -> None:
    links = office.Links(archive, part)
    shapes = office.content_of(archive, part).iter("{*}sp", "{*}graphicFrame")
    for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
        if (table := shape.find(".//{*}tbl")) is not None:
            draft.table(
                [" ".join(office.drawn_paragraphs(cell)) for cell in row.iter("{*}tc")]
                for row in table.iter("{*}tr")
            )
        elif (role := _role(shape)) in _TITLES:
            draft.heading(" ".join(office.drawn_paragraphs(shape)))
        elif role not in _FURNITURE:
            draft.paragraph("\n".join(office.drawn_paragraphs(shape)))
            for link in office.linked_graphics(shape, links):
                office.write_graphic(archive, link, draft)
    for notes in links.parts("notesSlide"):
        for shape in office.content_of(archive, notes).iter("{*}sp"):
            if _role(shape) not in _FURNITURE:
                draft.paragraph("\n".join(office.drawn_paragraphs(shape)))


def _role(shape: Element) -> str | None:
    placeholder = next(shape.iter("{*}ph"), None)
    return None if placeholder is None else placeholder.get("type")
