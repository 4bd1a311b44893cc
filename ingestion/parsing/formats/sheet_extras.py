"""What a workbook holds beside its cells' values, and calamine does not give."""

import re
from collections.abc import Iterator

from sluice.ingestion.parsing.archives import Archive, Element, local_name
from sluice.ingestion.parsing.formats import office, opendocument

# A formula of type "str" may have given empty text.
_UNSAVED = re.compile(rb'<f\b(?<!t="str"><f)[^<>]*+(?:(?<=/)>|>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>')
_RAISED_DIGIT = re.compile(
    rb'</t>(?<=\d</t>)</r><r><rPr>(?:<[^/<>][^<>]*+>){0,12}?<vertAlign val="superscript"'
)
_ODS_EXTRA = re.compile(rb"<(?:office:annotation|draw:)")


def of_xlsx(archive: Archive, warnings: list[str]) -> dict[str, list[str]]:
    """The notes and text boxes, by the name of their sheet."""
    workbook = office.main_part(archive)
    if not workbook.endswith(".xml"):
        return {}
    links = office.Links(archive, workbook)
    sheets = {
        links[str(value)].part: sheet.get("name", "")
        for sheet in archive.xml(workbook).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if str(key).endswith("}id") and value in links
    }
    unsaved, has_power = [], False
    for part in [*sheets, *links.parts("sharedStrings")]:
        source = archive.read(part)
        has_power = has_power or (b'"superscript"' in source and bool(_RAISED_DIGIT.search(source)))
        if part in sheets and _UNSAVED.search(source):
            unsaved.append(sheets[part])
    if unsaved:
        warnings.append(
            f"Formulas with no saved value were read as empty cells in: {', '.join(unsaved)}. "
            "Open the workbook in a spreadsheet program and save it."
        )
    if has_power:
        warnings.append("A superscript in a cell was joined to the number before it.")
    return {name: list(_xlsx_texts(archive, part)) for part, name in sheets.items()}


def _xlsx_texts(archive: Archive, sheet: str) -> Iterator[str]:
    links = office.Links(archive, sheet)
    for part in links.parts("drawing"):
        for shape in office.content_of(archive, part).iter("{*}sp"):
            yield "\n".join(office.drawn_paragraphs(shape))
    threads = [
        (comment.get("ref"), comment.findtext("{*}text", ""))
        for part in links.parts("threadedComment")
        for comment in archive.xml(part).iter("{*}threadedComment")
    ]
    threaded = dict(threads)  # each also has a note, for older programs
    notes = [
        (note.get("ref"), "".join([text.text or "" for text in note.iter("{*}t")]))
        for part in links.parts("comments")
        for note in archive.xml(part).iter("{*}comment")
        if note.get("ref") not in threaded
    ]
    yield from (_note(text) for _, text in notes + threads)


def of_ods(archive: Archive) -> dict[str, list[str]]:
    """The notes and text boxes, by the name of their sheet."""
    if not _ODS_EXTRA.search(archive.read("content.xml")):
        return {}
    return {
        sheet.get(opendocument.TABLE + "name", ""): list(_ods_texts(sheet))
        for sheet in opendocument.load(archive)[0].iterfind("{*}body/{*}spreadsheet/{*}table")
    }


def _ods_texts(sheet: Element) -> Iterator[str]:
    for extra in sheet.iter("{*}annotation", "{*}text-box", "{*}custom-shape", "{*}rect"):
        text = "\n".join(map(opendocument.flat, extra.iterchildren("{*}p", "{*}list")))
        yield _note(text) if local_name(extra) == "annotation" else text


def _note(text: str) -> str:
    return text.strip() and f"Note: {text.strip()}"
