"""The ways in which one cell's text can be read."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from sluice.ingestion.importing.dates import read_date

# Beside numbers, dates or booleans these mean "no value". In a column of text they are text.
BLANKS = frozenset(
    ["-", "–", "—", "?", "n/a", "n.a.", "na", "nan", "none", "null", "\\n", "#n/a"]
    + ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
)
# Longer numbers are identifiers, and would lose digits in a browser.
MAX_DIGITS = 15
LONGEST = 40

_UNIT = re.compile(r"([$€£¥₹]) *(.+)|(.+?) *([$€£¥₹%])")
_NEGATIVE = re.compile(r"-(.+)|\( *(.+?) *\)|(.+)-")
_NUMBERS = {
    mark: re.compile(
        rf"(?P<whole>0|[1-9]\d*|[1-9]\d{{0,2}}(?P<gap>[{other} '’])\d{{3}}(?:(?P=gap)\d{{3}})*)?"
        rf"(?:[{mark}](?P<fraction>\d+))?"
        r"(?:[eE](?P<power>(?(fraction)[-+]?|[-+])\d{1,2}))?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Percentage:
    """A workbook's 0.12 that shows as 12%. As text, its decimal mark would be in doubt."""

    number: int | float

    def __str__(self) -> str:
        return f"{self.number}%"


class Readings(NamedTuple):
    kind: str  # boolean, number or date
    values: dict[str, Any]  # by decimal mark or date order, for each that fits
    unit: str = ""
    short_year: int | None = None  # of a date whose century is yet to be decided


def readings(cell: Any) -> Readings | None:
    """None for plain text. A workbook's cell may have its type already."""
    if isinstance(cell, str):
        return _read(cell) if len(cell) <= LONGEST else None
    if isinstance(cell, bool):
        return Readings("boolean", {"": cell})
    if isinstance(cell, Percentage):
        return Readings("number", dict.fromkeys(".,", cell.number), "%")
    if isinstance(cell, date):
        return Readings("date", dict.fromkeys(("dmy", "mdy"), cell.isoformat()))
    return Readings("number", dict.fromkeys(".,", cell))


@lru_cache(maxsize=8192)
def _read(text: str) -> Readings | None:
    if text.isascii() and text.isdigit():
        if len(text) > MAX_DIGITS or (text[0] == "0" and len(text) > 1):
            return None
        return Readings("number", {".": int(text), ",": int(text)})
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if text.lower() in ("true", "false"):
        return Readings("boolean", {"": text.lower() == "true"})
    if number := _number(text):
        return number
    if dates := read_date(text):
        return Readings("date", dates.by_order, short_year=dates.short_year)
    return None


def _unsigned(text: str) -> tuple[str, str]:
    match = _NEGATIVE.fullmatch(text)
    return ("-", "".join(match.groups(""))) if match else ("", text)


def _number(text: str) -> Readings | None:
    unit, sign = "", ""
    if not _UNIT.fullmatch(text):
        sign, text = _unsigned(text)
    if match := _UNIT.fullmatch(text):
        unit, text = (match[1], match[2]) if match[1] else (match[4], match[3])
        if text in ("-", "–", "—") and unit != "%":
            text = "0"  # as the accounting format shows it
        elif not sign:
            sign, text = _unsigned(text)
    values: dict[str, Any] = {}
    for mark, pattern in _NUMBERS.items():
        match = pattern.fullmatch(text)
        if match and (match["whole"] or match["fraction"]):
            whole = re.sub(r"\D", "", match["whole"] or "0")
            exact = Decimal(f"{sign}{whole}.{match['fraction'] or 0}e{match['power'] or 0}")
            values[mark] = whole_if_possible(float(exact))
    return Readings("number", values, unit) if values else None


def whole_if_possible(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 10**MAX_DIGITS else number


def as_shown(number: float) -> int | float:
    """A spreadsheet stores 0.1 + 0.2 as 0.30000000000000004."""
    return whole_if_possible(float(f"{number:.{MAX_DIGITS}g}"))


def as_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def as_prose(values: Mapping[str, Any]) -> str:
    """A line for each key that has a value."""
    return "\n".join(
        f"{key}: {_spelt(value)}" for key, value in values.items() if value is not None
    )


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else as_text(value)
