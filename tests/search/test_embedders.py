import numpy as np
import pytest
from django.core.exceptions import ImproperlyConfigured

from project.services.servers import free_port
from sluice.ingestion.embedding import get_embedder, pack, passage_input, unpack
from sluice.ingestion.embedding.calibration import similarities
from sluice.ingestion.embedding.onnx import OnnxEmbedder
from sluice.ingestion.embedding.openai import OpenAIEmbedder
from sluice.ingestion.embedding.vectors import unit
from sluice.ingestion.errors import ProcessingError
from tests.search.embedders import word_vector, words
from tests.search.handbook import ARTICLES


def test_the_local_model_finds_an_answer_in_other_words(onnx):
    passages = onnx.embed([text for text, _, _ in ARTICLES.values()])
    questions = np.array([onnx.embed_query(question) for _, _, question in ARTICLES.values()])
    assert passages.shape == (len(ARTICLES), 384)
    assert np.mean((questions @ passages.T).argmax(axis=1) == range(len(ARTICLES))) > 0.9


def test_a_vector_does_not_depend_on_its_batch(onnx):
    assert (onnx.embed(["tyres", "a much longer text " * 20])[0] == onnx.embed(["tyres"])[0]).all()


def test_text_past_the_token_limit_still_counts(onnx):
    opening = ARTICLES["Backups"][0] * 10  # more than 256 tokens
    plain, baking = onnx.embed([opening * 2, opening + ARTICLES["Sourdough"][0] * 8])
    question = onnx.embed_query("baking bread")
    assert baking @ question > plain @ question + 0.2


@pytest.mark.parametrize("text", ["", " ", "[SEP] [CLS]", "字" * 2000, "x" * 5000, "\0🙂"])
def test_the_local_model_takes_any_text(onnx, text):
    assert np.linalg.norm(onnx.embed([text])[0]) == pytest.approx(1, abs=1e-3)


def test_the_cosines_of_a_model_are_measured(onnx):
    unrelated, answering = similarities(onnx)
    assert -0.1 < unrelated < 0.15 < 0.5 < answering < 0.75


def test_a_folder_without_the_model_says_what_to_do(tmp_path):
    with pytest.raises(ProcessingError, match="SLUICE\\['EMBEDDER'\\]") as raised:
        OnnxEmbedder(model=tmp_path).embed(["text"])
    assert raised.value.permanent


def test_the_name_changes_with_what_changes_the_vectors():
    names = [
        OnnxEmbedder(**options).name
        for options in ({}, {"pooling": "cls"}, {"passage_prefix": "passage: "}, {"model": "a/b"})
    ]
    assert len(set(names)) == 4
    assert OnnxEmbedder(threads=4, query_prefix="query: ").name == names[0]


@pytest.fixture
def remote(embedding_server):
    return OpenAIEmbedder(model="m", base_url=embedding_server.url, api_key="sk-1", batch_size=2)


def test_a_server_s_vectors_come_back_in_order(remote, embedding_server):
    texts = ["apples", "pears", "plums"]
    assert np.allclose(remote.embed(texts), unit([word_vector(text) for text in texts]))
    assert embedding_server.keys == ["Bearer sk-1"] * 2


@pytest.mark.parametrize("limit", [10_000, 300])
def test_a_server_is_sent_all_of_a_long_text(remote, embedding_server, limit):
    embedding_server.most_characters = limit
    text = " ".join(f"word{i}" for i in range(600))
    assert len(remote.embed([text])) == 1
    assert "".join(embedding_server.accepted) == text


@pytest.mark.parametrize(
    ("status", "headers", "body", "permanent", "retry_after"),
    [
        (429, {"Retry-After": "7"}, {}, False, 7),
        (503, {}, {}, False, None),
        (200, {}, {"data": []}, False, None),
        (200, {}, {"data": [{"index": 0, "embedding": []}]}, False, None),
        (200, {}, {"data": [{"index": 0, "embedding": ["a"]}]}, False, None),
        (200, {}, "a proxy's page", False, None),
        (401, {}, {"error": {"message": "Wrong key sk-1"}}, True, None),
    ],
)
def test_a_server_s_faults(remote, embedding_server, status, headers, body, permanent, retry_after):
    embedding_server.script = [(status, headers, body)]
    with pytest.raises(ProcessingError) as raised:
        remote.embed(["text"])
    assert (raised.value.permanent, raised.value.retry_after) == (permanent, retry_after)
    assert "sk-1" not in raised.value.message


def test_a_server_that_is_down_may_come_back():
    with pytest.raises(ProcessingError) as raised:
        OpenAIEmbedder(model="m", base_url=f"http://127.0.0.1:{free_port()}").embed(["text"])
    assert not raised.value.permanent


def test_openai_s_key_is_not_sent_to_another_server(embedding_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    OpenAIEmbedder(model="m", base_url=embedding_server.url).embed(["text"])
    assert embedding_server.keys == ["Bearer none"]


def test_a_host_s_class_gets_its_options(sluice_settings):
    sluice_settings(EMBEDDER=words("2"))
    assert get_embedder().name == "words2"


@pytest.mark.parametrize(
    "setting",
    [
        {},
        "onnx",
        {"BACKEND": "onyx"},
        {"BACKEND": "builtins.object"},
        {"BACKEND": "onnx", "OPTIONS": {"modle": "x"}},
        {"BACKEND": "onnx", "OPTIONS": {"pooling": "max"}},
    ],
)
def test_a_wrong_setting_is_named(sluice_settings, setting):
    sluice_settings(EMBEDDER=setting)
    with pytest.raises(ImproperlyConfigured, match="EMBEDDER"):
        get_embedder()


def test_vectors_are_stored_at_length_one():
    assert unpack(pack([3, 0, 4])) == pytest.approx([0.6, 0, 0.8], abs=1e-3)
    assert unpack(pack([0, float("nan")])).tolist() == [0, 0]


def test_a_passage_is_put_under_its_name_and_headings_once():
    assert passage_input("staff_rules.pdf", ["Leave"], "25 days") == "staff rules\nLeave\n25 days"
    assert passage_input("Leave", ["Leave"], "Leave\n25 days") == "Leave\n25 days"
