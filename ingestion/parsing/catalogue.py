"""The formats that Sluice reads. A reader's module is imported when a file first needs it."""

from typing import NamedTuple

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"


class Format(NamedTuple):
    kind: str  # as messages name it
    media_type: str
    reader: str  # module:function in `formats`


# By usual extension
FORMATS = {
    "pdf": Format("PDF", "application/pdf", "pdf:read_pdf"),
    "docx": Format("Word document", f"{_OFFICE}.wordprocessingml.document", "word:read_docx"),
    "pptx": Format("presentation", f"{_OFFICE}.presentationml.presentation", "slides:read_pptx"),
    "xlsx": Format("workbook", f"{_OFFICE}.spreadsheetml.sheet", "sheets:read_xlsx"),
    "doc": Format("Word document", "application/msword", "compound:read_doc"),
    "xls": Format("workbook", "application/vnd.ms-excel", "sheets:read_xls"),
    "odt": Format("document", f"{_OPEN}.text", "opendocument:read_document"),
    "odp": Format("presentation", f"{_OPEN}.presentation", "opendocument:read_document"),
    "ods": Format("workbook", f"{_OPEN}.spreadsheet", "sheets:read_ods"),
    "rtf": Format("RTF document", "application/rtf", "rtf:read_rtf"),
    "epub": Format("e-book", "application/epub+zip", "epub:read_epub"),
    "html": Format("web page", "text/html", "html:read_html"),
    "eml": Format("message", "message/rfc822", "mail:read_eml"),
    "msg": Format("message", "application/vnd.ms-outlook", "outlook:read_msg"),
    "csv": Format("table", "text/csv", "sheets:read_delimited"),
    "tsv": Format("table", "text/tab-separated-values", "sheets:read_delimited"),
    "json": Format("JSON file", "application/json", "records:read_json"),
    "jsonl": Format("JSON file", "application/jsonl", "records:read_json"),
    "md": Format("document", "text/markdown", "markdown:read_markdown"),
    "txt": Format("document", "text/plain", "markdown:read_markdown"),
    "png": Format("image", "image/png", "ocr:read_image"),
    "jpg": Format("image", "image/jpeg", "ocr:read_image"),
    "gif": Format("image", "image/gif", "ocr:read_image"),
    "bmp": Format("image", "image/bmp", "ocr:read_image"),
    "tiff": Format("image", "image/tiff", "ocr:read_image"),
    "webp": Format("image", "image/webp", "ocr:read_image"),
}
_ALIASES = {
    "htm": "html",
    "xhtml": "html",
    "markdown": "md",
    "mdx": "md",
    "ndjson": "jsonl",
    "jpeg": "jpg",
    "tif": "tiff",
    "docm": "docx",
    "pptm": "pptx",
    "xlsm": "xlsx",
}


def named(extension: str) -> str | None:
    """The key of the format that an extension claims."""
    return extension if extension in FORMATS else _ALIASES.get(extension)
