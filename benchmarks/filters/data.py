"""Generated documents, and the filters on them in each side's language."""

import random
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import accumulate, product
from typing import Any, NamedTuple

import orjson

SYLLABLES = [first + second for first, second in product("bdfgklmnprstvz", "aeiou")]
WORDS = random.Random(1).sample(["".join(each) for each in product(SYLLABLES, repeat=3)], 20_000)
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(WORDS))))
STATES = ["published", "draft", "archived", "review"]
TAGS = WORDS[-200:]
CUSTOMERS = 20_000


def day(number: int) -> str:
    return (date(2015, 1, 1) + timedelta(number)).isoformat()


def metadata(size: int) -> Iterator[list[dict[str, Any]]]:
    """In batches. The text is in lower case, so the peers need not fold it."""
    draw = random.Random(size)
    for start in range(0, size, 5000):
        yield [
            {
                "title": " ".join(draw.choices(WORDS, cum_weights=_ZIPF, k=4)),
                "customer": f"customer-{draw.randrange(CUSTOMERS)}",
                "state": draw.choices(STATES, (5, 2, 2, 1))[0],
                "tags": draw.sample(TAGS, draw.randint(1, 4)),
                "year": draw.randint(1990, 2025),
                "price": draw.randrange(100_000) / 100,
                "issued": day(draw.randrange(3650)),
                "path": f"/{draw.choice(TAGS[:20])}/{draw.choice(TAGS)}/{number}.pdf",
            }
            for number in range(start, min(start + 5000, size))
        ]


class Asked(NamedTuple):
    sluice: dict[str, Any]
    opensearch: dict[str, Any]
    sql: str


def equal(key: str, value: str) -> Asked:
    held = orjson.dumps({key: [value] if key == "tags" else value}).decode()
    return Asked({"key": key, "op": "=", "value": value}, {"term": {key: value}}, f"m @> '{held}'")


def between(key: str, low: Any, high: Any) -> Asked:
    column = f"m->>'{key}'" if isinstance(low, str) else f"(m->'{key}')::numeric"
    bounds = [{"key": key, "op": ">=", "value": low}, {"key": key, "op": "<=", "value": high}]
    ranged = {"range": {key: {"gte": low, "lte": high}}}
    return Asked({"and": bounds}, ranged, f"{column} BETWEEN {low!r} AND {high!r}")


def contains(key: str, text: str) -> Asked:
    condition = {"key": key, "op": "contains", "value": text}
    return Asked(condition, {"wildcard": {key: f"*{text}*"}}, f"m->>'{key}' LIKE '%{text}%'")


def prefix(key: str, text: str) -> Asked:
    condition = {"key": key, "op": "starts with", "value": text}
    return Asked(condition, {"prefix": {key: text}}, f"m->>'{key}' LIKE '{text}%'")


def negation(inner: Asked) -> Asked:
    return Asked(
        {"not": inner.sluice}, {"bool": {"must_not": inner.opensearch}}, f"NOT {inner.sql}"
    )


def group(logic: str, *inner: Asked) -> Asked:
    ours, theirs, sql = map(list, zip(*inner, strict=True))
    clause = "filter" if logic == "and" else "should"
    return Asked({logic: ours}, {"bool": {clause: theirs}}, f"({f' {logic} '.join(sql)})")


def _window(key: str, spell: Callable[[int], Any], start: int, width: int) -> Asked:
    return between(key, spell(start), spell(start + width))


# Each round draws new values, so that no side repeats an answer that it has kept.
SHAPES: dict[str, Callable[[random.Random], Asked]] = {
    "Rare equality": lambda draw: equal("customer", f"customer-{draw.randrange(CUSTOMERS)}"),
    "Common equality": lambda draw: equal("state", draw.choice(STATES[:3])),
    "Range of numbers": lambda draw: _window("price", int, draw.randrange(800), 200),
    "Range of dates": lambda draw: _window("issued", day, draw.randrange(3000), 365),
    "Contains": lambda draw: contains("title", draw.choice(WORDS[:2000])),
    "Prefix": lambda draw: prefix("path", f"/{draw.choice(TAGS[:20])}/"),
    "Negation": lambda draw: negation(equal("tags", draw.choice(TAGS))),
    "Nested mix": lambda draw: group(
        "and",
        _window("year", int, draw.randint(1990, 2015), 10),
        group("or", *(equal("tags", tag) for tag in draw.sample(TAGS, 3))),
        negation(equal("state", draw.choice(STATES[1:]))),
    ),
}
