"""The ways in which one cell's text can be read."""

import json
import re
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

# Beside numbers, dates or booleans these mean "no value". In a column of text they are text.
BLANKS = frozenset(
    ["-", "–", "—", "?", "n/a", "n.a.", "na", "nan", "none", "null", "\\n", "#n/a"]
    + ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
)
# Longer numbers are identifiers, and would lose digits in a browser.
MAX_DIGITS = 15
LONGEST = 40

_UNIT = re.compile(r"(-?)([$€£¥₹]) ?(.+)|(.+?) ?([$€£¥₹%])")
_NEGATIVE = re.compile(r"-(.+)|\((.+)\)|(.+)-")
_NUMBERS = {
    mark: re.compile(
        rf"(?P<whole>0|[1-9]\d*|[1-9]\d{{0,2}}(?P<gap>[{other} '’])\d{{3}}(?:(?P=gap)\d{{3}})*)?"
        rf"(?:[{mark}](?P<fraction>\d+))?"
        r"(?:[eE](?P<power>(?(fraction)[-+]?|[-+])\d{1,2}))?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_DATE = re.compile(
    r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)"
    r"(?:(?:,? |T)(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?(?:[T ].+)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NAMED = re.compile(rf"(?:\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d{{4}}", re.IGNORECASE)


class Readings(NamedTuple):
    kind: str  # boolean, number or date
    values: dict[str, Any]  # by decimal mark or date order, for each that fits
    unit: str = ""


def readings(cell: Any) -> Readings | None:
    """None for plain text. A workbook's cell may have its type already."""
    if isinstance(cell, str):
        return _read(cell) if len(cell) <= LONGEST else None
    if isinstance(cell, bool):
        return Readings("boolean", {"": cell})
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
    return _date(text) or _number(text)


def _number(text: str) -> Readings | None:
    unit = ""
    if match := _UNIT.fullmatch(text):
        unit, text = (match[2], match[1] + match[3]) if match[2] else (match[5], match[4])
    sign = ""
    if match := _NEGATIVE.fullmatch(text):
        sign, text = "-", match[1] or match[2] or match[3]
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


def _date(text: str) -> Readings | None:
    # The index reads these spellings itself.
    if _YEAR_FIRST.fullmatch(text) or _MONTH_NAMED.fullmatch(text):
        return Readings("date", dict.fromkeys(("dmy", "mdy"), text.replace(".", "-", _dots(text))))
    match = _DATE.fullmatch(text)
    if not match:
        return None
    first, mark, second, digits, hours, minutes, seconds, half = match.groups()
    if mark == "." and len(digits) == 2 and len(first + second) < 4:
        return None  # a version, like 1.2.10
    year = int(digits) if len(digits) == 4 else datetime.strptime(digits, "%y").year
    hour = int(hours or 0)
    if half:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    orders = {"dmy": (first, second)}
    if mark != ".":  # with points, the day comes first everywhere
        orders["mdy"] = (second, first)
    values = {}
    for order, (day, month) in orders.items():
        try:
            moment = datetime(
                year, int(month), int(day), hour, int(minutes or 0), int(seconds or 0)
            )
        except ValueError:
            continue
        values[order] = (moment if hours else moment.date()).isoformat()
    return Readings("date", values) if values else None


def _dots(text: str) -> int:
    """How many points stand for hyphens, as in 2024.03.05."""
    return 2 if text[:4].isdigit() and text[4] == "." else 0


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
