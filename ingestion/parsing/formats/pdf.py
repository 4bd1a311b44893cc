"""PDF: the text layer page by page, with OCR for pages that are scans."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import ocr
from sluice.ingestion.parsing.formats.pdf_forms import answers_of, with_answers
from sluice.ingestion.parsing.formats.pdf_layout import Bookmark, Layout
from sluice.ingestion.parsing.formats.pdf_lines import Line, lines_of

if TYPE_CHECKING:
    from PIL.Image import Image

_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{4}(?:\d\d)?)?(?:([-+]\d\d)'?(\d\d)?)?")
_STAMP_CHARACTERS = 200  # a scan may carry a page number or a scanner's name as real text
_OUTLINED_GLYPHS = 200  # so many shapes and no text: the letters were turned into curves


def read_pdf(file: File, draft: Draft) -> None:
    try:
        document = pdfium.PdfDocument(file.content)
    except pdfium.PdfiumError as error:
        raise (failures.encrypted if error.err_code in _LOCKED else failures.corrupt)(
            "PDF"
        ) from None
    with closing(document):
        _describe(document, draft)
        _open_form(document, draft)
        pages: dict[int, list[Line]] = {}
        answers: dict[int, list[Line]] = {}
        scans, damaged = [], []
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    pages[number], answers[number] = lines_of(page), answers_of(page)
                    if _is_scan(page, pages[number]):
                        scans.append(number)
            except pdfium.PdfiumError:
                damaged.append(number)
        recognised = ocr.read_scans(file, scans, lambda at: _picture(document, at), draft)
        layout = Layout(pages, _bookmarks(document))
    for number, lines in pages.items():
        draft.page(number)
        if recognised.get(number):
            draft.paragraph(recognised[number])
            lines = []
        layout.write(number, with_answers(lines, answers[number]), draft)
    # The same words on every page of a scan are a scanner's stamp, and no content.
    stamps = {
        "".join(filter(str.isalpha, "".join(line.text for line in pages[at]))) for at in scans
    }
    is_only_stamped = len(scans) == len(pages) > 1 and len(stamps) == 1
    if scans and not ocr.is_installed() and (draft.is_blank or is_only_stamped):
        raise failures.needs_ocr("PDF")
    if damaged:
        if draft.is_blank:
            raise failures.corrupt("PDF")
        draft.warnings.append(f"Damaged pages were not read: {ocr.page_ranges(damaged)}.")


def _open_form(document: pdfium.PdfDocument, draft: Draft) -> None:
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        draft.warnings.append("The XFA form was not read. Print it to a PDF, and submit that.")
    else:
        document.init_forms()


def _describe(document: pdfium.PdfDocument, draft: Draft) -> None:
    def value(key: str) -> str:
        try:
            return str(document.get_metadata_value(key))
        except UnicodeError:
            return ""

    created = None
    if date := _DATE.match(value("CreationDate")):
        created = f"{date[1]}T{date[2] or '00'}{date[3] or '+00'}{date[4] or ''}"
    draft.describe(
        title=value("Title"), author=value("Author"), created=created, pages=len(document)
    )


def _bookmarks(document: pdfium.PdfDocument) -> list[Bookmark]:
    found = []
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        if destination and (index := destination.get_index()) is not None:
            try:
                found.append(Bookmark(index + 1, bookmark.level + 1, bookmark.get_title()))
            except UnicodeError:
                continue
    return found


def _is_scan(page: pdfium.PdfPage, lines: Sequence[Line]) -> bool:
    if sum(len(line.text) for line in lines) > _STAMP_CHARACTERS:
        return False
    images = list(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    if not lines:
        return bool(images) or raw.FPDFPage_CountObjects(page) > _OUTLINED_GLYPHS
    bounds = [image.get_bounds() for image in images]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    texts = page.get_objects(filter=[raw.FPDF_PAGEOBJ_TEXT])
    return bool(covered > 0.7 * page.get_width() * page.get_height()) and not any(
        # Invisible text is an earlier OCR's.
        raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        for text in texts
    )


def _picture(document: pdfium.PdfDocument, number: int) -> "Image":
    with closing(document[number - 1]) as page:
        image: Image = page.render(scale=ocr.MAX_SIDE / max(page.get_size())).to_pil().copy()
    return image
