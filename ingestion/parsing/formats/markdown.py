"""Markdown and plain text. The text stays as it was written; only its structure is noted."""

import re

from sluice.ingestion.parsing.decoding import unix_lines
from sluice.ingestion.parsing.draft import MAX_HEADING, Draft, Heading, Table, one_line
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.front_matter import take_front_matter

# Possessive throughout, so that no text takes more than linear time.
_STRUCTURE = re.compile(
    r"""^[ ]{0,3}+(?:
        (?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)
      | (?P<hashes>\#{1,6}+)[ \t]++(?P<title>[^\n]++)
      | (?P<underline>={3,}+|-{3,}+)[ \t]*+$
      | (?P<rule>(?=[^|\n]*+\|)(?=[^-\n]*+-)[-|: \t]++)\n
    )""",
    re.M | re.X,
)
_ROWS = re.compile(r"(?:[^|\n]*+\|[^\n]*+\n?)*+")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")
_EMPHASIS = re.compile(r"(\*{1,3}|`)(\S(?:.*?\S)??)\1")


def read_markdown(file: File, draft: Draft) -> None:
    write_document(file.text.rstrip("\0\x1a"), draft)


def write_document(text: str, draft: Draft) -> None:
    write_markdown(take_front_matter(unix_lines(text).removeprefix("\ufeff"), draft), draft)


def write_markdown(text: str, draft: Draft) -> None:
    base = draft.length
    draft.append(text)
    at = 0
    while found := _STRUCTURE.search(text, at):
        start, end = found.span()
        if fence := found["fence"]:
            end = _fence_end(text, fence, end)
        elif found["hashes"]:
            _note_heading(draft, base + start, base + end, len(found["hashes"]), found["title"])
        elif start > at:
            above = max(text.rfind("\n", at, start - 1) + 1, at)
            line = text[above:start]
            if found["rule"] and "|" in line:
                rows = _ROWS.match(text, end)
                assert rows
                draft.tables.append(Table(base + above, base + end, base + rows.end()))
                end = rows.end()
            elif found["underline"] and (above < 2 or text[above - 2] in "\n=-"):
                level = 1 if found["underline"][0] == "=" else 2
                _note_heading(draft, base + above, base + end, level, line)
        at = end


def _fence_end(text: str, fence: str, at: int) -> int:
    while found := _STRUCTURE.search(text, at):
        at = found.end()
        if (found["fence"] or "").startswith(fence):
            return at
    return len(text)


def _note_heading(draft: Draft, start: int, end: int, level: int, source: str) -> None:
    if len(source) > 2 * MAX_HEADING:
        return
    title = one_line(_EMPHASIS.sub(r"\2", _LINK.sub(r"\1", source)))
    if (bare := title.rstrip("#")).endswith(" "):  # closing hashes, unlike those of "C#"
        title = bare.rstrip()
    if len(title) <= MAX_HEADING and title.strip("#=- "):
        draft.headings.append(Heading(start, end, level, title))
