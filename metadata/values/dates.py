"""Dates in the spellings that can't be mistaken, as instants that sort as text."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

from django.utils.timezone import get_default_timezone

DATE_ORDERS = ("dmy", "mdy")
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )?"
_TIME = (
    r"(?:(?:t|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap]m))?"
    r"(?: ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?[0-5]\d)?))?)?"
)
_CLEAR = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR}(?P<mark>[-/])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH}(?:[-/ ]|, ?){_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}{_TIME}",
        rf"{_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY}{_TIME}",
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]{_TIME}",
        rf"{_YEAR}-(?P<month>\d\d)",
        rf"{_MONTH} {_YEAR}",
    )
]
_ORDERED = {
    order: re.compile(rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}{_TIME}", re.ASCII)
    for order, first, second in (("dmy", "day", "month"), ("mdy", "month", "day"))
}
# Turns most other text away with one match
_OPENING = re.compile(rf"(?=.*\d{{4}})(?:\d|{_WEEKDAY}(?:\d|{'|'.join(_MONTHS)}))")
_YEAR_ALONE = re.compile("[1-9][0-9]{3}")
_ANY_MONTH = rf"(?:{'|'.join(_MONTHS)})\.?"
_SHAPED = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?([-/])\d\d?\1\d\d|\d\d?\.\d\d?\.\d{4}|\d{8}t\d"
    r"|\d{4}[年년] ?\d|\d{4}[-/]\d\d?$|\d\d?[-/]\d{4}$"
    rf"|{_WEEKDAY}(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_ANY_MONTH}(?![a-z])|{_ANY_MONTH}[-/, ]*\d)"
)
DATE_WITH_COMMA = re.compile(
    rf"\b{_WEEKDAY}(?:{_ANY_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_ANY_MONTH})"
    r"(?:, ?| )\d{4}\b",
    re.IGNORECASE,
)


class Period(NamedTuple):
    """From `start` up to, but without, `end`. Both are as `encode` writes them."""

    start: str
    end: str
    unit: str  # instant, day, month or year


def encode(moment: datetime) -> str:
    """ISO 8601 in UTC, of fixed width and without a zone."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=get_default_timezone())
    try:
        return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6]
    except OverflowError:
        return (datetime.min if moment.year == 1 else datetime.max).isoformat("T", "microseconds")


def read_date(folded: str, order: str | None = None) -> Period | None:
    if not 7 <= len(folded) <= 64 or not _OPENING.match(folded):
        return None
    for pattern in [*_CLEAR, _ORDERED[order]] if order else _CLEAR:
        if found := pattern.fullmatch(folded):
            try:
                return _period(found.groupdict())
            except ValueError:
                return None
    return None


def read_year(numeral: str) -> Period | None:
    if not _YEAR_ALONE.fullmatch(numeral):
        return None
    return _until(datetime(int(numeral), 1, 1), datetime(int(numeral), 12, 31), "year")


def read_unix(seconds: float) -> Period:
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    except OverflowError:
        moment = (datetime.max if seconds > 0 else datetime.min).replace(tzinfo=UTC)
    return _instant(moment)


def looks_like_date(folded: str) -> bool:
    return bool(_SHAPED.match(folded))


def _period(parts: dict[str, str]) -> Period:
    year, month = int(parts["year"]), _MONTHS.get(parts["month"]) or int(parts["month"])
    if "day" not in parts:
        last = datetime(year, 12, 31) if month == 12 else datetime(year, month + 1, 1)
        return _until(datetime(year, month, 1), last - timedelta(days=month != 12), "month")
    day = datetime(year, month, int(parts["day"]))
    if not parts["hour"]:
        return _until(day, day, "day")
    hour = int(parts["hour"])
    if parts["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    return _instant(
        day.replace(
            hour=hour,
            minute=int(parts["minute"]),
            second=int(parts["second"] or 0),
            microsecond=int((parts["fraction"] or "")[:6].ljust(6, "0")),
            tzinfo=_zone(parts["zone"]) if parts["zone"] else None,
        )
    )


def _zone(text: str) -> timezone:
    if text[0] not in "+-":
        return UTC
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[3:].lstrip(":") or 0))
    return timezone(-offset if text[0] == "-" else offset)


def _instant(moment: datetime) -> Period:
    start = encode(moment)
    return Period(start, start + "\0", "instant")


def _until(first: datetime, last_day: datetime, unit: str) -> Period:
    if last_day.date() == datetime.max.date():
        return Period(encode(first), encode(datetime.max.replace(tzinfo=UTC)) + "\0", unit)
    return Period(encode(first), encode(last_day + timedelta(days=1)), unit)
