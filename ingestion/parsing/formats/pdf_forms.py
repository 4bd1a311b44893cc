"""What was typed into a PDF's form, which is no part of its pages' text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from ctypes import POINTER, cast, create_string_buffer

import pypdfium2 as pdfium
from pypdfium2 import raw

from sluice.ingestion.parsing.draft import one_line
from sluice.ingestion.parsing.formats.pdf_lines import Line

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def answers_of(page: pdfium.PdfPage) -> list[Line]:
    """A line for each filled field, and for text that was typed over the page."""
    answers = []
    box = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, text = raw.FPDFAnnot_GetSubtype(annotation), ""
        if kind == raw.FPDF_ANNOT_FREETEXT:
            text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        elif kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            text = _answer(page.formenv, annotation)
        if text and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            raw.FPDFAnnot_GetRect(annotation, box)
            answers.append(Line(text, 0, min(box.top, box.bottom), False, []))
        raw.FPDFPage_CloseAnnot(annotation)
    return answers


def with_answers(lines: Sequence[Line], answers: Sequence[Line]) -> list[Line]:
    """Each answer follows the lowest line that is beside or above it, which is likely its label."""
    if not lines or not answers:
        return [*lines, *answers]
    heights = sorted((line.y, at) for at, line in enumerate(lines))
    following = defaultdict(list)
    for answer in answers:
        y, at = heights[min(bisect_left(heights, (answer.y, 0)), len(heights) - 1)]
        following[at].append(answer._replace(y=y))
    return [each for at, line in enumerate(lines) for each in (line, *following[at])]


def _answer(*field: object) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(*field)
    if kind in _TICKED and not raw.FPDFAnnot_IsChecked(*field):
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(*field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    options = range(raw.FPDFAnnot_GetOptionCount(*field) if kind in _CHOSEN else 0)
    value = ", ".join(
        _string(raw.FPDFAnnot_GetOptionLabel, *field, at)
        for at in options
        if raw.FPDFAnnot_IsOptionSelected(*field, at)
    ) or _string(raw.FPDFAnnot_GetFormFieldValue, *field)
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, *field)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, *field).rpartition(".")[2]
    return f"{name.rstrip(':')}: {value}" if name and value else value


def _string(get: Callable[..., int], *arguments: object) -> str:
    buffer = create_string_buffer(get(*arguments, None, 0))
    get(*arguments, cast(buffer, POINTER(raw.FPDF_WCHAR)), len(buffer))
    return one_line(buffer.raw[:-2].decode("utf-16-le", "replace"))
