"""RTF: its headings, tables, notes, text boxes, headers and footers."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby, islice

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft, one_line
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.rtf_marks import (
    CELL,
    CLOSE,
    HEADING,
    IN_TABLE,
    MARGIN,
    NOTE,
    ROW,
    marked_text,
    plain_text,
)

_LEVEL = re.compile(HEADING + r"(\d)")
_ASIDE = re.compile(f"([{NOTE}{MARGIN}{CLOSE}])")
_ROW = re.compile(f"{ROW}([-0-9 ]*){ROW}")
_SLACK = 30  # twips by which the edges of one column may differ
_PICTURE_DATA = re.compile(r"(?<=\s)(?:[0-9a-fA-F]{64,}+\s*+){2,}+")
_CREATED = re.compile(r"\\creatim\s*\\yr(\d+)\s*\\mo(\d+)\s*\\dy(\d+)\s*\\hr(\d+)\s*\\min(\d+)")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")
_HIGH_BYTE = re.compile(r"[\x80-\xff]")


def read_rtf(file: File, draft: Draft) -> None:
    source = file.content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").strip("\0\x1a \t\r\n")
    unclosed = source.count("{") - source.count("\\{") - source.count("}") + source.count("\\}")
    # Careless programs forget the last brace, and raw binary data may hold any.
    if not source.endswith("}") or (unclosed > 1 and "\\bin" not in source):
        raise failures.corrupt("RTF document")
    source = _HIGH_BYTE.sub(lambda byte: f"\\'{ord(byte[0]):x}", _PICTURE_DATA.sub("", source))
    _describe(source, draft)
    body, notes, margins = _set_aside(marked_text(source))
    _write(body, iter(notes), draft)
    draft.margins(map(_flat, margins))
    if "\\moMath" in source:
        draft.warnings.append("Equations were not read. Save the document as DOCX.")


def _set_aside(text: str) -> tuple[str, list[str], list[str]]:
    """The body, with a mark where each note or text box was; those; the headers and footers."""
    body: list[str] = []
    asides: dict[str, list[list[str]]] = {NOTE: [], MARGIN: []}
    pieces, depth = body, 0
    for piece in _ASIDE.split(text):
        if piece in asides:
            if not depth:
                body.append(NOTE if piece == NOTE else "")
                asides[piece].append(pieces := [])
            pieces.append("\n")
            depth += 1
        elif piece != CLOSE:
            pieces.append(piece)
        elif depth:
            pieces.append("\n")
            depth -= 1
            pieces = pieces if depth else body
    notes, margins = (["".join(each) for each in asides[kind]] for kind in (NOTE, MARGIN))
    return "".join(body), notes, margins


def _write(text: str, notes: Iterator[str], draft: Draft) -> None:
    for in_table, lines in groupby(
        text.split("\n"), lambda line: IN_TABLE in line or CELL in line or ROW in line
    ):
        for block in [" ".join(lines)] if in_table else lines:
            shown = _LEVEL.sub("", block).replace(NOTE, "")
            if in_table:
                draft.table(_rows(shown.replace(IN_TABLE, "")))
            elif level := _LEVEL.search(block):
                draft.heading(shown, int(level[1]))
            else:
                draft.paragraph(shown)
            for note in islice(notes, block.count(NOTE)):
                _write(note.strip(), iter(()), draft)


def _rows(table: str) -> Iterator[list[str]]:
    """A merged cell is only a wider one, so the row with most cells gives the columns."""
    pieces = _ROW.split(table)
    edges = [[int(edge) for edge in row.split()] for row in pieces[1::2]]
    columns = max(edges, key=len, default=[])
    for row, rights in zip(pieces[::2], [*edges, []], strict=True):
        cells: list[str] = []
        spare = len(columns) - len(rights)
        for at, cell in enumerate(row.split(CELL)):
            cells.append(cell)
            if at < len(rights):
                reach = min(bisect_right(columns, rights[at] + _SLACK), at + 1 + spare)
                cells += [""] * (reach - len(cells))
        yield cells


def _flat(text: str) -> str:
    return one_line(re.sub(f"{_LEVEL.pattern}|{_ROW.pattern}|[{CELL}{IN_TABLE}]", " ", text))


def _describe(source: str, draft: Draft) -> None:
    code_page = "".join(_CODE_PAGE.findall(source[:1000]))
    for key in ("title", "author"):
        if found := re.search(rf"\{{\\{key} ([^{{}}]*)\}}", source):
            draft.describe(**{key: plain_text(f"{{\\rtf1{code_page} {found[1]}}}")}, pages=0)
    if created := _CREATED.search(source):
        year, month, day, hour, minute = map(int, created.groups())
        with suppress(ValueError, OverflowError):
            draft.describe(created=datetime(year, month, day, hour, minute))
