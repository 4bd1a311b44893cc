"""Reads a date as people and spreadsheets write it, into ISO 8601."""

import re
from contextlib import suppress
from datetime import date, time
from typing import NamedTuple

from sluice.ingestion.importing.layouts import DATE_ORDERS
from sluice.ingestion.importing.months import ENGLISH, month_of

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_WORD = r"(?P<month>[^\W\d_][^\s\d.,/-]+)\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )?"
_TIME = (
    r"(?:(?:,? +|T| at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<offset>[+-](?:[01]\d|\d))(?::?(?P<offset_minutes>[0-5]\d))?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + pattern + _TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})(?P<gap>[/.-]) ?(?P<month>\d\d?)(?P=gap) ?(?P<day>\d\d?)\.?",
        rf"(?P<day>\d\d?)(?P<mark>[/.-]) ?(?P<month>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}(?:\.? (?:de |of )?|[./-]){_WORD}(?:,? (?:de )?|[./-]){_YEAR}(?: ?[гр]\.)?",
        rf"{_WORD}[ /-]{_DAY}(?:, ?|[ /-]){_YEAR}",
        rf"(?P<year>\d{{4}})\.?[ /-]{_WORD}[ /-]{_DAY}\.?",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
    )
]
_DATE_LIKE = re.compile(
    rf"\d\d?\.?[ -]{_WORD},?[ -]\d{{4}}|\d\d?-\w{{3,4}}-\d\d|\d\d?[/.-]\d\d?[/.-]\d{{4}}\b.*"
    rf"|(?:0[1-9]|1[0-2])/(?:19|20)\d\d|\d{{4}}年.*|(?:{'|'.join(ENGLISH)})-\d\d"
    rf"|\d\d?-(?:{'|'.join(ENGLISH)})|\d{{4}}-\d\d-\d\d\b.*",
    re.IGNORECASE,
)


class Dates(NamedTuple):
    by_order: dict[str, str]  # for each order that fits
    short_year: int | None  # as written, if it has two digits


def read_date(text: str) -> Dates | None:
    for pattern in _SPELLINGS:
        if match := pattern.fullmatch(text):
            return _dates(match)
    return None


def looks_like_date(text: str) -> bool:
    return bool(_DATE_LIKE.fullmatch(text))


def in_century(iso: str, short_year: int, latest_year: int) -> str:
    return f"{latest_year - (latest_year - short_year) % 100:04}{iso[4:]}"


def _dates(match: re.Match[str]) -> Dates | None:
    year, month, day = match.group("year", "month", "day")
    mark, short = match.groupdict().get("mark"), len(year) == 2
    if short and mark == "." and len(day + month) < 4:
        return None  # a version, like 1.2.10
    if month.isdecimal():
        number = int(month)
    elif short and month.lower() not in ENGLISH and not re.search(r"[./-]", match[0]):
        return None  # `3 out 10` is no day in a Portuguese October
    else:
        number = month_of(month) or 0
    orders = dict.fromkeys(DATE_ORDERS, (number, int(day)))
    if mark == ".":  # with points, the day comes first everywhere
        del orders["mdy"]
    elif mark:
        orders["mdy"] = (int(day), number)
    values = {}
    for order, month_and_day in orders.items():
        with suppress(ValueError):
            values[order] = f"{date(int(year) + 2000 * short, *month_and_day)}{_time(match)}"
    return Dates(values, int(year) if short else None) if values else None


def _time(match: re.Match[str]) -> str:
    if not match["hour"]:
        return ""
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    micro = int((match["fraction"] or "")[:6].ljust(6, "0"))
    clock = time(hour, int(match["minute"]), int(match["second"] or 0), micro)
    if offset := match["offset"]:
        return f"T{clock}{offset[0]}{offset[1:]:0>2}:{match['offset_minutes'] or '00'}"
    return f"T{clock}{'Z' if match['utc'] else ''}"
