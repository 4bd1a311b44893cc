import pytest

import sluice
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.errors import Invalid, NotFound, Unavailable
from sluice.ingestion.models import Source
from sluice.ingestion.submission import Item
from tests.search.embedders import words
from tests.search.handbook import ARTICLES, UNRELATED

MODES = ["keyword", "vector", "hybrid"]


def names(tenant, query, **options):
    return [result.document.name for result in sluice.search(tenant, query, **options).results]


def where(key, value, op="="):
    return {"key": key, "op": op, "value": value}


@pytest.fixture
def embedder(sluice_settings):
    sluice_settings(EMBEDDER=words())
    return get_embedder()


@pytest.fixture
def handbook(add):
    def fill():
        return {name: add(name, text) for name, (text, _, _) in ARTICLES.items()}

    return fill


def test_a_result_says_where_it_is_from(tenant, add):
    document = add(
        "guide.md", "# Tea\n\nBoil water.\n\n## Green\n\nSteeping takes long.", year=2020
    )
    [result] = sluice.search(tenant, "steep").results
    assert (result.ordinal, result.page, result.headings) == (1, None, ["Tea", "Green"])
    assert [result.text[start:end] for start, end in result.highlights] == ["Steeping"]
    assert (result.document, result.document.metadata) == (document, {"year": 2020})
    assert 0.5 < result.score < 1


def test_an_empty_tenant_has_no_results(tenant, embedder):
    assert names(tenant, "anything") == []


@pytest.mark.parametrize("mode", MODES)
def test_the_filter_comes_before_the_ranking(tenant, source, embedder, mode):
    items = [Item(name=f"{i}", text=f"apple apple {i}", metadata={"i": i}) for i in range(300)]
    items += [Item(name="rare", text="one apple among many other words", metadata={"i": -1})]
    sluice.submit_many(tenant, source, items, inline=True)
    assert "rare" not in names(tenant, "apple", mode=mode, limit=100)
    assert names(tenant, "apple", mode=mode, filter=where("i", 0, "<")) == ["rare"]
    assert names(tenant, "apple", mode=mode, filter=where("i", 999)) == []


@pytest.mark.parametrize("mode", MODES)
def test_only_what_is_published_and_enabled_is_found(tenant, source, add, embedder, mode):
    documents = {name: add(name, f"apple {name}") for name in ("deleted", "disabled", "replaced")}
    assert len(names(tenant, "apple", mode=mode)) == 3
    sluice.delete(tenant, documents["deleted"])
    sluice.update(tenant, documents["disabled"], enabled=False)
    sluice.submit(tenant, source, name="waiting", text="apple")
    sluice.submit(tenant, source, name="replaced", text="apple anew", external_id="replaced")
    texts = [result.text for result in sluice.search(tenant, "apple", mode=mode).results]
    assert texts == ["apple replaced"]
    assert names(tenant, "apple", mode=mode, filter=where("$enabled", False)) == []

    add("replaced", "apple at last")
    sluice.update(tenant, documents["disabled"], enabled=True)
    texts = [result.text for result in sluice.search(tenant, "apple", mode=mode).results]
    assert sorted(texts) == ["apple at last", "apple disabled"]


def test_new_metadata_and_a_new_name_count_at_once(tenant, add):
    document = add("draft", "apple", team="red")
    assert names(tenant, "draft", filter=where("team", "red")) == ["draft"]
    sluice.update(tenant, document, name="final", metadata={"team": "blue"})
    assert names(tenant, "apple", filter=where("team", "red")) == []
    assert names(tenant, "draft") == []
    assert names(tenant, "final", filter=where("team", "blue")) == ["final"]


@pytest.mark.parametrize("mode", MODES)
def test_tenants_sources_and_scopes_confine_it(tenant, outsider, source, add, embedder, mode):
    other = Source.objects.create(tenant=tenant, code="other")
    for each in (source, other):
        Source.objects.filter(pk=each.pk).update(fields=[{"key": "team", "type": "keyword"}])
    add("red", "apple", team="red")
    add("blue", "apple", team="blue")
    add("other", "apple", source=other, team="red")
    add("theirs", "apple", tenant=outsider, source=sluice.create_source(outsider, "docs"))

    def found(**options):
        return sorted(names(tenant, "apple", mode=mode, **options))

    red = sluice.Scope(filter=where("team", "red"))
    assert found() == ["blue", "other", "red"]
    assert found(sources=["other"]) == ["other"]
    assert found(sources=[]) == found(scope=sluice.Scope(sources=[])) == []
    assert found(scope=red) == ["other", "red"]
    assert found(scope=red, filter={"not": where("team", "red")}) == []
    assert found(scope=sluice.Scope(sources=["docs"], filter=red.filter)) == ["red"]
    with pytest.raises(NotFound):
        found(sources=["other"], scope=sluice.Scope(sources=["docs"]))


def test_grouping_finds_documents_behind_a_long_one(tenant, add):
    add("long", "\n\n".join(f"# Part {i}\n\napple apple apple" for i in range(400)))
    add("short", "an apple is mentioned here among a good many other words")
    add("none", "pears")
    assert set(names(tenant, "apple", limit=100)) == {"long"}
    results = sluice.search(tenant, "apple", group_by_document=True).results
    assert [(each.document.name, len(each.others)) for each in results] == [
        ("long", 2),
        ("short", 0),
    ]
    assert names(tenant, "apple", group_by_document=True, limit=1) == ["long"]


@pytest.mark.parametrize(
    "query",
    ['"apple', "apple AND NOT", "-apple*", "title:apple^2", "(apple\\", "apple\0", "\ud800 apple"],
)
def test_the_query_is_text(tenant, add, embedder, query):
    add("fruit", "apple")
    assert names(tenant, query, mode="keyword") == names(tenant, query) == ["fruit"]


def test_a_query_without_words_matches_no_keyword(tenant, add):
    add("fruit", "apple?")
    assert names(tenant, "?*") == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("年假有多少天", "zh"),
        ("タワーの高さ", "ja"),
        ("서울 날씨", "ko"),
        ("creme brulee", "fr"),
        ("INV-2024-001", "one"),
        ("inv_2024_010", "ten"),
    ],
)
def test_other_scripts_accents_and_identifiers(tenant, add, query, expected):
    add("zh", "员工每年有十五天带薪年假。")
    add("ja", "東京タワーの高さは333メートルです。")
    add("ko", "서울의 날씨는 오늘 맑습니다.")
    add("fr", "La crème brûlée est servie froide.")
    add("one", "Invoice INV-2024-001 was paid late, after two reminders.")
    add("ten", "Invoice INV-2024-010, for order 001.")
    assert names(tenant, query)[0] == expected


def test_another_language_applies_to_what_is_indexed_already(tenant, add, sluice_settings):
    add("a", "Die Häuser")
    assert names(tenant, "Haus") == []
    sluice_settings(LANGUAGE="german")
    assert names(tenant, "Haus") == ["a"]


def test_a_threshold_of_a_half_tells_answers_from_noise(tenant, onnx, handbook):
    handbook()
    for mode in MODES:
        for name, (_, question, _) in ARTICLES.items():
            assert names(tenant, question, mode=mode, min_score=0.5)[:1] == [name], mode
        for question in UNRELATED:
            assert names(tenant, question, mode=mode, min_score=0.5) == [], (mode, question)
    kept = [names(tenant, other, min_score=0.5)[:1] == [n] for n, (*_, other) in ARTICLES.items()]
    assert sum(kept) >= 8


def test_hybrid_search_keeps_an_identifier_first(tenant, onnx, add):
    # The short ones are far closer in meaning to every question than the right one is.
    endings = ["Payment is overdue.", "The pallets came on Tuesday. Two boxes were sent back."]
    for number in range(1, 30):
        add(f"{number}", f"Invoice INV-2024-{number:03}. {endings[number % 2]}")
    for query in ("{}", "invoice {}", "What did we bill on invoice {}?", "is invoice {} overdue"):
        assert names(tenant, query.format("INV-2024-017"), min_score=0.5)[0] == "17", query


def test_the_english_model_is_not_asked_about_another_script(tenant, onnx, add):
    add("leave", "员工每年有十五天带薪年假。")
    add("refunds", "顾客可以在三十天内退货。")
    assert names(tenant, "带薪年假", min_score=0.5) == ["leave"]
    found = sluice.search(tenant, "蒙古国的首都是哪里", min_score=0.5)
    assert (found.results, found.mode) == ([], "keyword")
    assert "language" in found.warnings[0]
    assert names(tenant, "😀") == []
    assert {sluice.search(tenant, query).mode for query in ("TGF-β", "404")} == {"hybrid"}


def test_a_score_does_not_depend_on_the_other_results(tenant, embedder, handbook):
    handbook()
    *_, last = sluice.search(tenant, "days of leave", limit=4).results
    only = where("$id", str(last.document.id))
    [alone] = sluice.search(tenant, "days of leave", filter=only).results
    assert alone.score == pytest.approx(last.score)


def test_without_an_embedder_it_is_by_keyword_and_says_so(tenant, add):
    add("fruit", "apple")
    for mode in ("hybrid", "vector"):
        found = sluice.search(tenant, "apple", mode=mode)
        assert (len(found.results), found.mode) == (1, "keyword")
        assert "EMBEDDER" in found.warnings[0]
    assert sluice.search(tenant, "apple", mode="keyword").warnings == []


def test_while_the_embedder_is_down_hybrid_search_is_by_keyword(tenant, add, embedder):
    add("fruit", "apple")
    embedder.down = True
    found = sluice.search(tenant, "apple")
    assert (len(found.results), found.mode) == (1, "keyword")
    assert "It is down." in found.warnings[0]
    with pytest.raises(Unavailable):
        sluice.search(tenant, "apple", mode="vector")


def test_a_misspelt_key_is_pointed_out(tenant, add):
    add("fruit", "apple", colour="red")
    found = sluice.search(tenant, "apple", mode="keyword", filter=where("color", "red"))
    assert found.results == []
    assert "color" in found.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        {"query": " "},
        {"query": None},
        {"query": "x" * 10_001},
        {"mode": "fuzzy"},
        {"limit": 0},
        {"limit": 101},
        {"min_score": float("nan")},
        {"filter": {}},
        {"sources": "docs"},
        {"filter_mode": "automatic"},
        {"keys": ["year"]},
    ],
)
def test_bad_options_are_named(tenant, options):
    with pytest.raises(Invalid) as raised:
        sluice.search(tenant, **{"query": "apple"} | options)
    assert [raised.value.path] == list(options)


def test_a_server_s_model_embeds_passages_and_queries(
    tenant, add, sluice_settings, embedding_server
):
    options = {"model": "m", "base_url": embedding_server.url, "query_prefix": "q: "}
    sluice_settings(EMBEDDER={"BACKEND": "openai", "OPTIONS": options})
    add("cars", "car repairs")
    add("fruit", "apple harvest")
    assert names(tenant, "automobile", mode="vector", min_score=0.5) == ["cars"]
    asked = len(embedding_server.accepted)
    names(tenant, "harvest")
    assert embedding_server.accepted[asked:] == ["q: harvest"]
