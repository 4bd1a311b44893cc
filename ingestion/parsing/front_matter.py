"""The YAML or TOML that opens a Markdown document, as JSON values."""

import math
import re
from collections.abc import Iterator
from datetime import date, time
from typing import Any

from sluice.ingestion.parsing.draft import Draft, one_line

# Submitted text is read outside the parsers' process, so these bound the work instead.
MAX_CHARACTERS = 64_000
MAX_DEPTH = 32

_OPENING = re.compile(r"\s*+(---|\+\+\+)[ \t]*+\n(?=(?:[ \t]*+(?:#[^\n]*+)?\n)*+[^\n:=]*+[:=])")
_CLOSING = {
    "---": re.compile(r"^(?:---|\.\.\.)[ \t]*+$", re.M),
    "+++": re.compile(r"^\+\+\+[ \t]*+$", re.M),
}
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
# Without leading zeros: 01234 is a postcode.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{1,15}")
_LAST_ZERO = re.compile(r"-?[0-9]+\.[0-9]+0")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?")


def take_front_matter(text: str, draft: Draft) -> str:
    """Note the front matter and return the rest. What cannot be read stays part of the text."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING[opening[1]].search(text, opening.end())
    if not opening or not closing:
        return text
    source = text[opening.end() : closing.start()]
    try:
        if len(source) > MAX_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters")
        values = _yaml(source) if opening[1] == "---" else _toml(source)
    except (ValueError, RecursionError) as error:
        draft.warnings.append(f"The front matter was read as text: {one_line(str(error))[:200]}.")
        return text
    if not isinstance(values, dict):  # prose between two rules
        return text
    draft.front_matter = {key: value for key, value in values.items() if value is not None}
    draft.describe(
        title=values.get("title"), author=values.get("author"), created=values.get("date")
    )
    body = text[closing.end() :].lstrip("\n")
    return body if body.strip() else source


def _toml(source: str) -> Any:
    import tomllib

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, date | time):
            return value.isoformat()
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    return plain(tomllib.loads(source, parse_float=_decimal))


def _yaml(source: str) -> Any:
    """Built from events: PyYAML's loaders read NO as false and 12:30 as 750, and expand aliases."""
    import yaml

    def build(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return _scalar(event.value) if event.implicit[0] else event.value
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses an alias")
        if depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        items: list[Any] = []
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            if not is_mapping or len(items) % 2:
                items.append(build(inner, events, depth + 1))
            elif isinstance(inner, yaml.ScalarEvent):
                items.append(inner.value)
            else:
                raise ValueError("a key is not text")
        return dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items

    try:
        stream = yaml.parse(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        first = next((event for event in stream if isinstance(event, yaml.NodeEvent)), None)
        values = build(first, stream, 0) if first else None
        list(stream)  # a fault may follow
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" in line {mark.line + 2}" if mark else ""
        raise ValueError(f"{getattr(error, 'problem', 'it is not YAML')}{where}") from error
    return values


def _decimal(text: str) -> float | str:
    """Text if a number would lose a last zero: version 1.10 is not 1.1."""
    return text if _LAST_ZERO.fullmatch(text) else float(text)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return _decimal(text)
    if moment := _MOMENT.fullmatch(text):
        zone = re.sub(r"(?<=\d\d)(?=\d\d)", ":", moment[3] or "")
        return f"{moment[1]}T{moment[2]}{zone}"
    return text
