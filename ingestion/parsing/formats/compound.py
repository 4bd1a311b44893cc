"""Word and Excel 97-2003, which are kept in Microsoft's compound container."""

import struct
from contextlib import suppress
from html import escape

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import symbols

_SUMMARY = "\x05SummaryInformation"
_CODE_PAGE, _TITLE, _AUTHOR, _CREATED, _PAGES = 1, 2, 4, 12, 14
_FLAGS, _IS_ENCRYPTED = 11, 1
_FILE_PASS = 0x2F


def read_doc(file: File, draft: Draft) -> None:
    from office_oxide import Document

    from sluice.ingestion.parsing.formats.html import write_html

    if file.compound.openstream("WordDocument").read(_FLAGS + 1)[_FLAGS] & _IS_ENCRYPTED:
        raise failures.encrypted("Word document")
    describe(file, draft)
    html = Document.from_bytes(file.content, "doc").to_html()
    # The library names no fonts, and Symbol is the likeliest.
    write_html(
        symbols.PRIVATE.sub(lambda code: escape(symbols.in_font(code[0], "Symbol")), html), draft
    )


def is_locked_workbook(file: File) -> bool:
    """Whether one of its first records is FilePass. calamine would call such a file damaged."""
    records = file.compound.openstream("Workbook" if file.compound.exists("Workbook") else "Book")
    for _ in range(3):
        kind, size = struct.unpack("<HH", records.read(4))
        if kind == _FILE_PASS:
            return True
        records.read(size)
    return False


def describe(file: File, draft: Draft) -> None:
    if not file.compound.exists(_SUMMARY):
        return
    found = file.compound.getproperties(_SUMMARY, convert_time=True)
    title, author = (
        in_code_page(value, found.get(_CODE_PAGE)) if isinstance(value, bytes) else value
        for value in (found.get(_TITLE), found.get(_AUTHOR))
    )
    draft.describe(
        title=title, author=author, created=found.get(_CREATED), pages=found.get(_PAGES) or 0
    )


def in_code_page(content: bytes, code_page: int | None) -> str:
    with suppress(LookupError):
        return content.decode(f"cp{(code_page or 1252) & 0xFFFF}", "replace")
    return content.decode("cp1252", "replace")
