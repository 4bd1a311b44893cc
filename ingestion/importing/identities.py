"""Decides what identifies a row, so that a small change of its file doesn't add it again."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from shlex import quote
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.cells import BLANKS, as_text, readings
from sluice.ingestion.importing.layouts import fold
from sluice.ingestion.importing.rows import Row
from sluice.ingestion.models import Document, Source

ID_LIKE = re.compile(r"(?i:[ _-]id)$|[a-z]I[dD]$")
LOOKED_UP = 200


def key_column(names: Sequence[str], sample: Sequence[Row], source: Source | None) -> str | None:
    """A column like `book_id`: the one that the source has its ids from, or else the first.

    Its cells may raise a doubt, but never choose another way, which would add every row again.
    """
    columns = {
        name: [row.cells[name] for row in sample if name in row.cells]
        for name in names
        if ID_LIKE.search(name)
    }
    for name, cells in columns.items():
        if source and _gave_ids(source, name, cells):
            return name
    first = names[0]
    if first not in columns:
        return None
    if len(set(columns[first])) < 0.9 * len(columns[first]):
        raise Invalid(
            f"Column {first!r} looks like the rows' id, but its values repeat. Add --id-column "
            f"{quote(first)} to refuse the repeats, name another column, or add --id-column '' "
            "if the rows have no ids."
        )
    return first


def _gave_ids(source: Source, name: str, cells: Sequence[str]) -> bool:
    known = Document.objects.filter(source=source, external_id__in=cells[:LOOKED_UP])
    agree = [
        any(fold(key) == fold(name) and as_text(value) == found for key, value in metadata.items())
        for found, metadata in known.values_list("external_id", "metadata")
    ]
    return bool(agree) and all(agree)


def fingerprints(name: str, text: str, metadata: Mapping[str, Any]) -> tuple[str, str]:
    """Two ids for a row that has none: by what its values mean, and by how they are stored.

    The first lasts when a new row turns a column into text. The second tells 3.1 from 3.10.
    """

    def digest(prefix: str, spell: Callable[[Any], Any]) -> str:
        spelt = [(fold(key), spell(value)) for key, value in metadata.items()]
        pairs = sorted((pair for pair in spelt if pair[1] is not None), key=lambda pair: pair[0])
        whole = json.dumps([prefix, spell(name), spell(text), pairs], sort_keys=True)
        return "row-" + sha256(whole.encode()).hexdigest()[:24]

    return digest("meant", _meaning), digest("stored", lambda value: value)


def _meaning(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if read := readings(value):
        return next(iter(read.values.values()))
    return None if value.lower() in BLANKS else value.replace("\r\n", "\n")
