"""Where an engine has a limit or a syntax, against a plain reckoning from the readings."""

from collections import Counter
from datetime import date, timedelta

import pytest

from sluice.metadata.feed import read_head
from sluice.metadata.filters.evaluation import evaluate
from sluice.metadata.filters.tree import EVERYTHING
from sluice.metadata.indexes.base import Query
from sluice.metadata.indexes.records import readings
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES
from tests.engines.backends import settle
from tests.engines.conftest import numbers, tree_of, where

LONG_KEY = "k" * 1000
KEYS = ["title", LONG_KEY, 'a.b*[c]"?\\ é😀']
TEXTS = [
    *("a" * length for length in (1, 179, 180, 181, 182, 40_000)),
    "a" * 180 + "b",
    "a" * 40_000 + "needle" + "b" * 100,
    "😀" * 180,
    "😀" * 181,
    "\ue000" * 181,
    "\ue000",
    "😀",
    "50% *off*? \\ [x] 'it''s' \"q\"",
    "9" * 500,
    "-" + "9" * 500,
    "7",
    "2024-05-01",
    "true",
]


def read(tenant):
    return dict(readings(tenant, range(1, read_head(tenant).last_number + 1)))


def expected(tenant, filter, held):
    tree = tree_of(tenant, filter)
    return [number for number, reading in held.items() if evaluate(tree, reading)]


def values(reading, key, lanes):
    return [lane + term for lane in lanes for term in reading.get((key, lane), ())]


@pytest.fixture
def awkward(index, tenant, add):
    add(*(dict.fromkeys(KEYS, text) for text in TEXTS), {}, dict.fromkeys(KEYS, TEXTS[3:5]))
    return read(tenant)


def test_no_value_or_key_is_cut_short_or_read_as_syntax(index, tenant, awkward):
    sought = [*TEXTS, "needle", "a" * 200 + "needle", "*", "?", "\\", "%", ".*", "b"]
    filters = [where(key, "not empty") for key in (*KEYS, "a", LONG_KEY[:-1])]
    filters += [where(key, op, TEXTS[4]) for key in KEYS[1:] for op in ("=", "<", "contains")]
    operators = ("=", ">", "<=", "contains", "starts with", "ends with")
    filters += [where("title", op, text) for op in operators for text in sought]
    for filter in filters:
        assert numbers(index, tenant, filter) == expected(tenant, filter, awkward), str(filter)[
            :300
        ]


@pytest.mark.parametrize("descending", [False, True])
def test_long_values_are_ordered_and_paged_whole(index, tenant, awkward, descending):
    view = index.view(tenant, read_head(tenant))
    for key in KEYS:
        pick = max if descending else min
        places = [(pick(values(r, key, ORDER_LANES), default=None), n) for n, r in awkward.items()]
        wanted = sorted((place for place in places if place[0]), reverse=descending)
        wanted += [place for place in places if not place[0]]
        found = []
        order = {"tree": EVERYTHING, "order_by": key, "descending": descending, "limit": 5}
        while page := view.find(Query(**order, after=found[-1] if found else None)).page:
            found += page
        assert found == wanted


@pytest.mark.parametrize("limit", [100, 10**9])
def test_long_values_and_keys_are_counted_and_summarized_whole(index, tenant, awkward, limit):
    view = index.view(tenant, read_head(tenant))
    facets = view.find(Query(tree=EVERYTHING, facets=KEYS, facet_limit=limit)).facets
    uses = view.keys(EVERYTHING)
    assert uses.keys() == set(KEYS)
    for key in KEYS:
        counts = Counter(v for each in awkward.values() for v in values(each, key, FACET_LANES))
        wanted = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        assert [(each.lane + each.term, each.documents) for each in facets[key]] == wanted
        assert uses[key].documents == len(TEXTS) + 1
        for lane in ORDER_LANES:
            held = [each[key, lane] for each in awkward.values() if (key, lane) in each]
            extent = (len(held), min(map(min, held)), max(map(max, held))) if held else None
            assert uses[key].lanes.get(lane) == extent


def test_filters_larger_than_the_engines_limits_are_answered_in_full(index, tenant, add):
    days = [str(date(2020, 1, 1) + timedelta(days=n)) for n in range(1500)]
    add(*({"n": n, "code": f"c{n * 7000}", "day": days[n * 149]} for n in range(11)))
    deep = where("n", "=", 3)
    for level in range(15):
        deep = {"not": {"or": [deep, where("n", "=", level + 5)]}}
    held = read(tenant)
    for filter in [
        where("code", "in", [f"c{n}" for n in range(1, 70_001)]),
        where("day", "in", days[1:]),
        {"and": [where("code", "not contains", f"c{n}0") for n in range(14, 314)]},
        {"and": [where("n", "!=", n) for n in range(5, 1005)]},
        deep,
    ]:
        wanted = expected(tenant, filter, held)
        assert 0 < len(wanted) < 11
        assert numbers(index, tenant, filter) == wanted


@pytest.mark.slow
def test_nothing_is_cut_at_ten_thousand_hits(opensearch, tenant, add):
    index = opensearch
    add(*({"n": n} for n in range(10_050)))
    settle()
    assert len(numbers(index, tenant, where("n", ">=", 10))) == 10_040
    found = index.view(tenant, read_head(tenant)).find(Query(tree=EVERYTHING, limit=10_020))
    assert found.count == 10_050
    assert [place.number for place in found.page] == list(range(1, 10_021))


@pytest.mark.slow
def test_a_range_is_exact_wherever_its_ends_fall(opensearch, tenant, add):
    amounts = [0, 1, 1.2, 1.25, 1.3, 12, 12.5, 13, 120, 1e-9]
    amounts += [-amount for amount in amounts[1:]]
    times = ["2024-04-30T23:59:59", "2024-05-01", "2024-05-01T12:00:00", "2024-05-02", "2024-06-01"]
    add(*({"v": value} for value in amounts + times))
    held = read(tenant)
    for value in [*amounts, *times, "2024-05", 1.21, -1.21]:
        for op in ("=", ">", ">=", "<", "<="):
            filter = where("v", op, value)
            assert numbers(opensearch, tenant, filter) == expected(tenant, filter, held), filter
