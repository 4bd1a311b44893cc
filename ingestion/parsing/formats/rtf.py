"""RTF. striprtf gives plain text, so the structure is first marked with control characters."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File

_CELL, _ROW, _IN_TABLE, _HEADING = "\x01", "\x02", "\x03", "\x04"
_MARKS = {"cell": _CELL, "row": _ROW + r"\par ", "intbl": _IN_TABLE, "nestcell": " "}
_CONTROL = re.compile(r"\\\\|\\(cell|row|intbl|nestcell|s\d+|outlinelevel[0-8])(?![a-z\d]) ?")
_HEADING_STYLE = re.compile(r"\\(s\d+)[^;{}]{0,1000}?[ \n](?:heading ([1-9])|title);", re.I)
_LEVEL = re.compile(_HEADING + r"(\d)")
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
    marks = _MARKS | {f"outlinelevel{level}": f"{_HEADING}{level + 1}" for level in range(9)}
    marks |= {style: _HEADING + (level or "0") for style, level in _HEADING_STYLE.findall(source)}
    text = _plain(_CONTROL.sub(lambda word: _marked(word, marks), source))
    lines = text.split("\n")
    for in_table, group in groupby(
        lines, lambda line: _IN_TABLE in line or _CELL in line or _ROW in line
    ):
        if in_table:
            rows = _LEVEL.sub("", " ".join(group)).replace(_IN_TABLE, "").split(_ROW)
            draft.table(row.split(_CELL) for row in rows)
            continue
        for line in group:
            if level := _LEVEL.search(line):
                draft.heading(_LEVEL.sub("", line), int(level[1]))
            else:
                draft.paragraph(line)


def _marked(word: re.Match[str], marks: dict[str, str]) -> str:
    # The empty group ends any control word before the mark.
    return "{}" + marks[word[1]] if word[1] in marks else word[0]


def _plain(source: str) -> str:
    text: str = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    # RTF writes a character beyond the basic plane as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _describe(source: str, draft: Draft) -> None:
    code_page = "".join(_CODE_PAGE.findall(source[:1000]))
    for key in ("title", "author"):
        if found := re.search(rf"\{{\\{key} ([^{{}}]*)\}}", source):
            draft.describe(**{key: _plain(f"{{\\rtf1{code_page} {found[1]}}}")}, pages=0)
    if created := _CREATED.search(source):
        year, month, day, hour, minute = map(int, created.groups())
        with suppress(ValueError, OverflowError):
            draft.describe(created=datetime(year, month, day, hour, minute))
