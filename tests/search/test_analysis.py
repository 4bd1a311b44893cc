import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given, settings
from hypothesis import strategies as st

from sluice.metadata.search.analysis import Analyzer

ENGLISH = Analyzer("english")


def marked(text, query, analyzer=ENGLISH):
    spans = analyzer.highlights(text, frozenset(analyzer.query_terms(query)))
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("She runs; they were running.", "run", ["runs", "running"]),
        ("Un café crème", "CAFE creme", ["café", "crème"]),
        ("Un cafe\u0301 noir", "café", ["cafe\u0301"]),
        ("Die Straße in Łódź", "strasse lodz", ["Straße", "Łódź"]),
        ("The company’s ﬁles", "company files", ["company’s", "ﬁles"]),
        ("Pay INV-2024-001 now", "inv-2024-001", ["INV-2024-001"]),
        ("Pay ＩＮＶ－２０２４ now", "INV-2024", ["ＩＮＶ－２０２４"]),
        ("call get_user_id()", "user", ["user"]),
        ("员工每年有十五天年假。", "年假", ["年假"]),
        ("京都と東京", "東京", ["東京"]),
        ("我家的小猫", "猫在哪里", ["猫"]),
        ("책을 읽다", "책", ["책"]),
        ("東京タワーに行きました", "タワー", ["タワー"]),
        ("東京ﾀﾜｰに行きました", "タワー", ["ﾀﾜｰ"]),
        ("서울에서 만나요", "서울", ["서울"]),
        ("使用Python编程", "python", ["Python"]),
        ("ภาษาไทยง่าย", "ไทย", ["ไทย"]),
        ("हिन्दी भाषा", "भाषा", ["भाषा"]),
        ("مَدْرَسَة كبيرة", "مدرسة", ["مَدْرَسَة"]),
        ("🙂 the cat in the hat", "what is the hat", ["hat"]),
        ("To be, or not", "to be or not", ["To", "be", "or", "not"]),
        ("The WHO says so", "advice of the WHO", ["WHO"]),
    ],
)
def test_a_query_marks_the_words_that_it_matches(text, query, expected):
    assert marked(text, query) == expected


def test_the_language_chooses_the_stems():
    assert marked("zwei Katzen", "Katze", Analyzer("german")) == ["Katzen"]
    assert marked("two cats", "cat", Analyzer(None)) == []


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("russian", "красная", "красный"),
        ("spanish", "informaciones", "información"),
        ("spanish", "información", "informacion"),
        ("french", "acheté", "acheter"),
    ],
)
def test_endings_with_accents_are_stemmed(language, text, query):
    assert marked(text, query, Analyzer(language)) == [text]


def test_an_unknown_language_names_the_setting():
    with pytest.raises(ImproperlyConfigured, match="LANGUAGE"):
        Analyzer("klingon")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(max_size=30) | st.text("aé -_.'1年ｶﾞ가\u0301\u3099\u00a8", max_size=12))
def test_any_text_finds_itself(text):
    terms = ENGLISH.terms(text)
    assert all(term.split() == [term] for term in terms)
    assert set(ENGLISH.query_terms(text)) <= set(terms)
    spans = ENGLISH.highlights(text, frozenset(terms))
    assert bool(spans) == bool(terms)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges)) and all(0 <= edge <= len(text) for edge in edges)
