"""What values and filters mean, by the plain evaluator. The contract holds indexes to it."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Source
from sluice.metadata.filters.binding import bind
from sluice.metadata.filters.evaluation import matches
from sluice.metadata.values import numbers
from sluice.metadata.values.fields import fields_of
from sluice.metadata.values.reading import parts_of
from tests.metadata.shelves import where

seeded = settings(derandomize=True, database=None, deadline=None)


def holds(stored, op, value=None, *, filter=None, **field):
    source = Source(code="docs", fields=[{"key": "k", **field}] if field else [])
    tree = bind({"docs": fields_of(source.fields)}, filter or where("k", op, value)).tree
    return matches(tree, Document(source=source, metadata={"k": stored}))


@pytest.mark.parametrize(
    ("stored", "op", "value", "expected"),
    [
        ("ＡＢＣ\u00a0１", "=", "abc 1", True),
        ("e\u0301", "=", "É", True),
        ("é", "=", "e", False),
        ("Łódź’s", "contains", "lodz's", True),
        ("Lodz", "starts with", "Łó", True),
        ("İstanbul", "starts with", "ist", True),
        ("й", "contains", "и", False),
        ("a\ufffdb", "=", "a\0b", True),
        (2020, "contains", "02", True),
        (3.1, "=", "3.10", True),
        (0.1, "=", "0.1", True),
        ("0.1", "=", 0.1, True),
        ("2008", "=", "2008.0", True),
        ("-0", "=", 0, True),
        (1e23, "=", 10**23, True),
        ("9007199254740993", ">", 9007199254740992.0, True),
        ("1e3", "=", 1000, False),
        ("1,000", ">", 5, False),
        (0, "=", False, False),
        (True, "=", "TRUE", True),
        (True, ">", "a", False),
        ("b", ">", "A", True),
        (10, "<", "a", False),
        ("2020-01-01", "<", "a", False),
        ("Tue, 05 Mar 2024 10:00:00 +0100", "=", "2024-03-05T09:00Z", True),
        ("5th March, 2024", "=", "Mar. 5 2024", True),
        ("2024-03-05 1:30 PM", "=", "2024-03-05T13:30:00.000", True),
        ("2024年3月5日", "=", "2024-03-05", True),
        ("2024-06-01", ">", "2024년 3월 5일", True),
        ("2024-02-30", ">", "2000-01-01", False),
        ("2020-01-31T23:59:59", "<=", "2020-01", True),
        ("2020-12-31", ">", "2020-12", False),
        ("2020-12-31", ">", 2020, False),
        ("2021-01-01", ">", 2020, True),
        ("2020-01", ">=", "2020-01", True),
        ("2020-01-05", "=", "2020", False),
        ("9999-12-31T23:59:59", "<=", "9999-12-31", True),
        ("0001-01-01T00:00:00+05:00", "<", "1000", True),
        ("March 5, 2024", "=", 2024, False),
        ([[{"a": None}], " "], "empty", None, True),
    ],
)
def test_an_undeclared_value(stored, op, value, expected):
    assert holds(stored, op, value) is expected


def test_a_date_without_a_zone_is_in_the_sites(settings):
    settings.TIME_ZONE = "Europe/Oslo"
    assert holds("2024-03-30T23:30:00Z", "=", "2024-03-31")
    assert not holds("2024-03-31T22:30:00Z", "=", "2024-03-31")  # that day had 23 hours
    assert holds("2024-07-01", "=", "2024-06-30T22:00:00Z")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Roe, Ash; Lin, Bo", ["Roe, Ash", "Lin, Bo"]),
        ("a|b；c、d", ["a", "b", "c", "d"]),
        ("a,, b,", ["a", "b"]),
        ("1,000, 2,5", ["1,000", "2,5"]),
        ("Acme, Inc., Bo Lin, Jr, Income", ["Acme, Inc.", "Bo Lin, Jr", "Income"]),
        ("Ash (Legal; [EU, US]), Bo", ["Ash (Legal; [EU, US])", "Bo"]),
        ("1) a, 2) b (c, d", ["1) a", "2) b (c", "d"]),
        ("March 5, 2024, April 6, 2024", ["March 5, 2024", "April 6, 2024"]),
        ("Tue, 5 Mar 2024, 10:00", ["Tue, 5 Mar 2024, 10:00"]),
        ("Well, " + "x" * 65, ["Well, " + "x" * 65]),
        (",", [","]),
    ],
)
def test_combined_text_is_split(text, parts):
    assert parts_of("k", text, False, None) == parts


@pytest.mark.parametrize(
    ("field", "stored", "op", "value", "expected"),
    [
        ({"type": "text"}, "A, b", "=", "a,  B", True),
        ({"type": "text"}, "A, b", "=", "b", False),
        ({"type": "text"}, "007", "=", 7, False),
        ({"type": "text"}, "10", "<", "9", True),
        ({"type": "keyword"}, "true", "=", True, False),
        ({"type": "keyword"}, True, "=", "true", False),
        ({"type": "keyword"}, 7, "=", "7", False),
        ({"type": "keyword"}, [2, 10], ">", 9, True),
        ({"type": "keyword"}, "2024-03-05", "=", "5 March 2024", False),
        ({"type": "list"}, ["Acme, Inc.; 1,5"], "=", 5, True),
        ({"type": "list", "separators": [" / "]}, "a, b / c", "=", "a", False),
        ({"type": "list", "separators": [" / "]}, "a, b / c", "=", "c", True),
        ({"type": "number"}, "3.10", "=", "3.1", True),
        ({"type": "boolean"}, "TRUE", "=", True, True),
        ({"type": "date"}, "2020-01-05", "=", "2020", True),
        ({"type": "date", "date_order": "dmy"}, "03.04.2024", ">", "02/04/2024", True),
    ],
)
def test_a_declared_value(field, stored, op, value, expected):
    assert holds(stored, op, value, **field) is expected


@pytest.mark.parametrize(
    ("kind", "op", "value"),
    [("number", "=", "x"), ("number", "!=", True), ("date", "<", 5), ("boolean", "in", [1])],
)
def test_a_filters_value_must_fit_the_declared_type(kind, op, value):
    with pytest.raises(Invalid, match=f"is a {kind}"):
        holds(None, op, value, type=kind)


def test_a_source_without_the_key_leaves_a_declared_order_of_dates_clear():
    source = Source(code="docs", fields=[{"key": "k", "type": "date", "date_order": "dmy"}])
    tree = bind({"docs": fields_of(source.fields), "more": {}}, where("k", ">", "02/04/2024")).tree
    assert matches(tree, Document(source=source, metadata={"k": "2024-04-03"}))
    assert not matches(tree, Document(source=source, metadata={"k": "2024-03-03"}))


def test_unix_seconds_are_compared_with_numbers_too():
    before = {"conditions": [{"name": "k", "comparison_operator": "before", "value": 2020}]}
    assert holds(2019, None, filter=before)
    assert not holds("2019-01-01", None, filter=before)


def test_unix_seconds_may_be_text():
    condition = {"name": "k", "comparison_operator": "before", "value": "1704499200"}
    assert holds("2024-01-05", None, filter={"conditions": [condition]})
    assert not holds("2024-01-07", None, filter={"conditions": [condition]})


def nested(depth):
    return where("k", "empty") if depth == 1 else {"not": nested(depth - 1)}


@pytest.mark.parametrize(
    ("sent", "path"),
    [
        ([], "filter"),
        ({"and": [{}]}, "filter.and[0]"),
        ({"and": [], "or": []}, "filter"),
        ({"or": where("k", "empty")}, "filter.or"),
        ({"not": None}, "filter.not"),
        ({"key": "k", "op": "=", "valeu": 1}, "filter.valeu"),
        ({"key": "k", "op": "=", "value": 1, "or": []}, "filter.or"),
        ({"key": "k", "value": 1}, "filter.op"),
        (where("k", "="), "filter.value"),
        (where("k", "=", {"a": 1}), "filter.value"),
        (where("k", "=", float("nan")), "filter.value"),
        (where("k", "<", float("inf")), "filter.value"),
        (where("k", "empty", False), "filter.value"),
        (where("k", ">", True), "filter.value"),
        (where("k", "in", ["a", " "]), "filter.value[1]"),
        (where(["k"], "=", 1), "filter.key"),
        (where("＄owner", "=", 1), "filter.key"),
        (where("$size", ">", "big"), "filter.value"),
        (where("$created_at", "not contains", "2027"), "filter"),
        (where("$enabled", "starts with", "t"), "filter"),
        (where("k", ">", "2024年3月"), "filter.value"),
        *(
            (where("k", ">", bound), "filter.value")
            for bound in ("2024-13-01", "1.2.2024", "3/4/24", "31 Feb 2024", "2024-01-01T25:00")
        ),
        ({"logic": "xor", "conditions": []}, "filter.logic"),
        ({"logic": "or", "logical_operator": "and"}, "filter.logic"),
        ({"conditions": {}}, "filter.conditions"),
        ({"conditions": [{"name": ["a", "b"]}]}, "filter.conditions[0].name"),
        (where("k" * 1025, "empty"), "filter.key"),
        (where("k", "=", "x" * 300_000), "filter.value"),
        (where("k", "in", ["é" * 2**17] * 33), "filter.value[32]"),
        (nested(33), "filter" + ".not" * 32),
        ({"or": [where("k", "empty")] * 1001}, "filter.or[1000]"),
        (where("k", "in", [1] * 100_001), "filter.value"),
    ],
)
def test_a_bad_filter_is_refused_with_the_path_of_the_fault(sent, path):
    with pytest.raises(Invalid) as refusal:
        bind({"docs": {}}, sent)
    assert refusal.value.path == path


any_number = st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@seeded
@given(any_number, any_number)
def test_the_code_of_numbers_keeps_their_order_and_their_value(one, other):
    one, other = Decimal(str(one)), Decimal(str(other))
    assert (numbers.encode(one) < numbers.encode(other)) == (one < other)
    assert numbers.decode(numbers.encode(one)) == one


@seeded
@given(
    st.text(st.characters(exclude_characters="\0", codec="utf-8")).filter(str.strip) | any_number
)
def test_any_value_equals_and_contains_itself(value):
    assert holds(value, "=", value)
    assert holds([value], "contains", value)
