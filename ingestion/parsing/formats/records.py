"""JSON and JSON Lines, as lines of `path: value` with a paragraph for each record."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File

_VISIBLE = re.compile(r"\S")
# Numbers stay as they were written, and an object is a tuple of pairs, so that no key is lost.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple, strict=False
)


def read_json(file: File, draft: Draft) -> None:
    text, at = file.text, 0
    while start := _VISIBLE.search(text, at):
        try:
            value, at = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            draft.warnings.append(
                f"The JSON is faulty or cut short in line {error.lineno}, and was read as text."
            )
            draft.paragraph(text[at:])
            return
        draft.paragraph("".join(_lines(value, "")))


def _lines(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, tuple):
        for key, item in value:
            yield from _lines(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, tuple | list) for item in value):
        for item in value:
            yield from _lines(item, path)
            yield "\n"
    elif shown := ", ".join(map(_shown, value)) if isinstance(value, list) else _shown(value):
        yield f"{path}: {shown}\n" if path else f"{shown}\n"


def _shown(value: str | bool | None) -> str:
    return value if isinstance(value, str) else json.dumps(value)
