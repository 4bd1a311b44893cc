"""Reads a document into terms, which are all that an index holds.

A term is text in a lane of a key. Terms compare by code point, numbers and dates included, so an
index needs to know nothing about types, folding or splitting.
"""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any

from sluice.ingestion.models import Document
from sluice.metadata.values import dates, numbers
from sluice.metadata.values.fields import Field, Fields, Scalar, field_for, fold_key
from sluice.metadata.values.text import fold, loosen, split, split_on

# Raise this when the same document would be read differently: indexes then rebuild.
VERSION = 1
# The fields of a Document that `values_of` reads
READ_FROM = (
    *("id", "external_id", "name", "metadata", "file_properties", "media_type", "size"),
    *("enabled", "created_at", "updated_at", "seen_at"),
)
_HOLDERS = (dict, list)
NEVER_SPLIT = frozenset({"title", "name", "subject", "summary", "description"})


class Lane(StrEnum):
    # Each value, or part of one, is in exactly one of these five. They sort in this order.
    NUMBER = "a"  # as `numbers.encode` writes it
    DATE = "b"  # as `dates.encode` writes it
    BOOLEAN = "c"  # "true" or "false"
    TEXT = "d"  # folded
    KEYWORD = "e"  # as sent

    NUMERAL = "f"  # how a number is spelt, so that facets keep "3.10" apart from "3.1"
    TYPED = "g"  # a JSON or declared number's shortest spelling: it equals any other spelling
    WRITTEN = "h"  # folded text that is not in TEXT: a combination, a number, a date
    LOOSE = "i"  # text without its accents, if it has any


ORDER_LANES = (Lane.NUMBER, Lane.DATE, Lane.BOOLEAN, Lane.TEXT, Lane.KEYWORD)
FACET_LANES = (Lane.DATE, Lane.BOOLEAN, Lane.TEXT, Lane.KEYWORD, Lane.NUMERAL)

Term = tuple[Lane, str]
Reading = dict[tuple[str, Lane], set[str]]  # by key and lane; no set is empty


def read_document(document: Document, source_code: str, fields: Fields) -> Reading:
    reading: Reading = {}
    for key, value, in_list in values_of(document, source_code):
        for lane, term in read_value(key, value, in_list, field_for(key, fields)):
            reading.setdefault((key, lane), set()).add(term)
    return reading


def values_of(document: Document, source_code: str) -> list[tuple[str, Any, bool]]:
    """Each value with its key, built-in ones too, and whether it is an item of a list."""
    found: list[tuple[str, Any, bool]]
    found = [value for value in flatten(document.metadata) if value[0][:1] != "$"]
    if document.file_properties:
        found += flatten(document.file_properties, "$file.")
    return found + [
        ("$id", str(document.id), False),
        ("$external_id", document.external_id, False),
        ("$source", source_code, False),
        ("$name", document.name, False),
        ("$media_type", document.media_type, False),
        ("$size", document.size, False),
        ("$enabled", document.enabled, False),
        ("$created_at", document.created_at, False),
        ("$updated_at", document.updated_at, False),
        ("$seen_at", document.seen_at, False),
    ]


def flatten(metadata: Mapping[str, Any], prefix: str = "") -> list[tuple[str, Scalar, bool]]:
    found: list[tuple[str, Scalar, bool]] = []
    for name, value in metadata.items():
        if isinstance(value, _HOLDERS):
            found += _inside(prefix + fold_key(name), value)
        elif value is not None:
            found.append((prefix + fold_key(name), value, False))
    return found


def _inside(key: str, holder: dict[str, Any] | list[Any]) -> list[tuple[str, Scalar, bool]]:
    if isinstance(holder, dict):
        return flatten(holder, key + ".")
    found: list[tuple[str, Scalar, bool]] = []
    for item in holder:
        if isinstance(item, _HOLDERS):
            found += _inside(key, item)
        elif item is not None:
            found.append((key, item, True))
    return found


def parents_of(key: str) -> list[str]:
    return [key[:at] for at, mark in enumerate(key) if mark == "."] if "." in key else []


def identity(key: str, item: Any, field: Field | None) -> set[Term]:
    """What two items of a list share if they are the same value."""
    terms = [] if isinstance(item, _HOLDERS) else read_value(key, item, True, field)
    return {term for term in terms if term[0] in FACET_LANES}


def read_value(key: str, value: Any, in_list: bool, field: Field | None) -> list[Term]:
    """A value that doesn't fit its field is kept, as text."""
    if isinstance(value, str):
        if not value.strip():
            return []
        if field is None or field.type == "list":
            parts = parts_of(key, value, in_list, field)
            if parts == [value]:
                return _guess(fold(value))
            terms = [term for part in parts for term in _guess(fold(part))]
            return terms and terms + _text(Lane.WRITTEN, fold(value))
    elif value is None or isinstance(value, datetime):
        return [(Lane.DATE, dates.encode(value))] if value else []
    elif field is None or field.type == "list":
        return _typed(value)
    return convert(value, field) or _text(Lane.TEXT, fold(spell(value)))


def parts_of(key: str, text: str, in_list: bool, field: Field | None) -> list[str]:
    if field:
        return split_on(text, field.separators) if field.type == "list" else [text]
    parts = split(text, in_list=in_list)
    if parts != [text] and (key.rpartition(".")[2] in NEVER_SPLIT or dates.read_date(fold(text))):
        return [text]
    return parts


def convert(value: Scalar, field: Field) -> list[Term]:
    """The terms of a value as the field's type, or none if it isn't one."""
    if field.type == "keyword":
        if isinstance(value, str):
            return [(Lane.KEYWORD, value)]
        return [term for term in _typed(value) if term[0] != Lane.TYPED]
    if field.type == "number" and type(value) in (int, float):
        return _number(value)
    folded = fold(spell(value))
    if field.type == "text":
        return _text(Lane.TEXT, folded)
    if field.type == "boolean":
        return [(Lane.BOOLEAN, folded)] if folded in ("true", "false") else []
    if field.type == "number":
        return _number(folded)
    period = dates.read_date(folded, field.date_order)
    return [(Lane.DATE, period.start), (Lane.WRITTEN, folded)] if period else []


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def spell(value: Scalar) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    number = numbers.read_number(value)
    return str(value) if number is None else numbers.numeral(number)


def whole_numeral(folded: str) -> str:
    """Spreadsheets write the whole number 2008 as "2008.0"."""
    return folded.removesuffix(".0") or "0"


def _typed(value: int | float | bool) -> list[Term]:
    return [(Lane.BOOLEAN, spell(value))] if isinstance(value, bool) else _number(value)


def _number(value: str | int | float) -> list[Term]:
    number = numbers.read_number(value)
    if number is None:
        return []
    numeral = numbers.numeral(number)
    return [(Lane.NUMBER, numbers.encode(number)), (Lane.NUMERAL, numeral), (Lane.TYPED, numeral)]


def _guess(folded: str) -> list[Term]:
    if (number := numbers.read_number(folded)) is not None:
        numeral = whole_numeral(folded)
        written = [(Lane.WRITTEN, each) for each in {folded, numeral}]
        return [(Lane.NUMBER, numbers.encode(number)), (Lane.NUMERAL, numeral), *written]
    if period := dates.read_date(folded):
        return [(Lane.DATE, period.start), (Lane.WRITTEN, folded)]
    if folded in ("true", "false"):
        return [(Lane.BOOLEAN, folded), (Lane.WRITTEN, folded)]
    return _text(Lane.TEXT, folded)


def _text(lane: Lane, folded: str) -> list[Term]:
    loose = loosen(folded)
    return [(lane, folded)] if loose == folded else [(lane, folded), (Lane.LOOSE, loose)]
