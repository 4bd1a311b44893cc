import pytest

from sluice.ingestion.parsing import read

YAML = """---
title: Guide
date: 2024-03-05 11:30:00 +0100
country: NO
opens: 12:30
postcode: 01234
quoted: "7"
fee: 1.5
draft: false
nothing:
tags: [a, 2]
port: {since: 1900-01-02}
---
Text"""


@pytest.mark.parametrize("content", [YAML, YAML.replace("\n", "\r\n").encode("utf-8-sig")])
def test_front_matter_is_read_as_it_was_meant(content):
    reading = read(content, "guide")
    assert reading.front_matter == {
        "title": "Guide",
        "date": "2024-03-05T11:30:00+01:00",
        "country": "NO",
        "opens": "12:30",
        "postcode": "01234",
        "quoted": "7",
        "fee": 1.5,
        "draft": False,
        "tags": ["a", 2],
        "port": {"since": "1900-01-02"},
    }
    assert reading.properties == {"title": "Guide", "created": "2024-03-05T10:30:00Z"}
    assert [chunk.text for chunk in reading.chunks] == ["Text"]


@pytest.mark.parametrize("source", ["---\na: 1.10\nb: 2.0\n---", "+++\na = 1.10\nb = 2.0\n+++"])
def test_a_decimal_keeps_its_last_zero(source):
    assert read(f"{source}\nText", "a").front_matter == {"a": "1.10", "b": 2.0}


def test_front_matter_may_be_toml():
    assert read("+++\nday = 2024-03-05\n+++\nText", "a").front_matter == {"day": "2024-03-05"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a: 1\ntitle: Fees: a guide", "line 3"),
        ("a: &x [1]\nb: *x", "alias"),
        ("a: " + "[" * 30_000, "nest"),
        ("a: " + "b" * 70_000, "longer"),
        ("a: \ud800", "read as text"),
    ],
    ids=range(5),
)
def test_faulty_front_matter_stays_text_with_a_warning(source, cause):
    reading = read(f"---\n{source}\n---\nText", "a.md")
    assert reading.front_matter == {} and cause in reading.warnings[0]
    assert reading.chunks[0].text.startswith("---")


def test_prose_between_rules_is_no_front_matter():
    reading = read("---\nA saying.\n\n---\nText", "a.md")
    assert "A saying." in reading.chunks[0].text and not reading.warnings
