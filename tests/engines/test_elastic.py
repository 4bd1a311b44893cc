import numpy as np
import orjson
import pytest
from django.core.exceptions import ImproperlyConfigured

import sluice
from project.services.servers import free_port
from sluice.ingestion.embedding import pack
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Passage
from sluice.ingestion.submission import replace
from sluice.metadata.engines.elastic.index import ElasticsearchIndex
from sluice.metadata.engines.elastic.passages import PassageWriter
from sluice.metadata.engines.elastic.vectors import Vectors
from sluice.metadata.indexes import get_index
from sluice.metadata.summary import summarize
from tests.engines.backends import settle, using
from tests.engines.conftest import copy_of, numbers, where
from tests.search.embedders import words
from tests.search.handbook import ARTICLES


@pytest.fixture
def bulks(opensearch, monkeypatch):
    """Every line of the bulk requests."""
    client, lines = opensearch.store.cluster.client, []
    request = client.request

    def spy(method, path, body=None, **params):
        if isinstance(body, bytes):
            lines.extend(map(orjson.loads, body.splitlines()))
        return request(method, path, body, **params)

    monkeypatch.setattr(client, "request", spy)
    return lines


def found(tenant, query="text", **options):
    return [result.document.number for result in sluice.search(tenant, query, **options).results]


@pytest.mark.slow
def test_the_mapping_never_grows_and_types_never_clash(opensearch, tenant, add):
    def mapping():
        copy = copy_of(opensearch, tenant)
        return opensearch.store.cluster.request("GET", f"/{copy}/_mapping")

    add({"v": 1})
    assert numbers(opensearch, tenant) == [1]
    before = mapping()
    add({"v": {"w": "x"}}, {"v": "one"}, {f"key{n}": n for n in range(3000)})
    assert numbers(opensearch, tenant, where("v", "not empty")) == [1, 2, 3]
    assert numbers(opensearch, tenant, where("key2999", ">", 5)) == [4]
    assert len(summarize(tenant, values=1)["keys"]) == 3002
    assert mapping() == before


@pytest.mark.slow
def test_a_metadata_change_sends_no_text_again(opensearch, tenant, add, bulks):
    [document] = add({"v": "old", "gone": 1}, inline=True)
    settle()
    assert b'"words"' in orjson.dumps(bulks)
    bulks.clear()
    sluice.update_metadata(tenant, document, {"v": "new", "gone": None})
    assert found(tenant, filter={"and": [where("v", "=", "new"), where("gone", "empty")]}) == [1]
    assert b'"words"' not in orjson.dumps(bulks)


@pytest.mark.slow
def test_a_passage_that_has_gone_missing_is_written_whole(opensearch, tenant, add, monkeypatch):
    [document] = add({"v": "old"}, inline=True)
    settle()
    held, path = (
        PassageWriter._held,
        f"/{copy_of(opensearch, tenant)}/_doc/p{Passage.objects.get().pk}",
    )

    def lose_it(writer, numbers):
        monkeypatch.setattr(PassageWriter, "_held", held)
        listed = held(writer, numbers)
        opensearch.store.cluster.request("DELETE", path)
        return listed

    monkeypatch.setattr(PassageWriter, "_held", lose_it)
    sluice.update_metadata(tenant, document, {"v": "new"})
    settle()
    assert found(tenant, filter=where("v", "=", "new")) == [1]


@pytest.mark.slow
def test_replaced_and_deleted_text_leaves_the_engine(opensearch, tenant, add):
    replaced, deleted = add({}, {}, text="secret", inline=True)
    assert found(tenant, "secret") == [1, 2]
    replace(tenant, replaced, text="public", inline=True)
    sluice.delete(tenant, deleted)
    settle()
    assert found(tenant, "public") == [1]
    body = {"query": {"term": {"words": "secret"}}}
    assert opensearch.store.cluster.search(copy_of(opensearch, tenant), body)["hits"]["hits"] == []


@pytest.mark.slow
def test_one_refused_item_of_a_bulk_request_is_not_taken_for_written(
    opensearch, tenant, add, monkeypatch
):
    from sluice.metadata.engines.elastic import store

    add({})
    settle()
    laid_out = store.laid_out
    with monkeypatch.context() as patch:
        patch.setattr(
            store,
            "laid_out",
            lambda records: [(n, {"unmapped": "x"} if n == 3 else v) for n, v in laid_out(records)],
        )
        add({}, {}, {})
        with pytest.raises(Unavailable):
            numbers(opensearch, tenant)
        settle()
    assert numbers(opensearch, tenant) == [1, 2, 3, 4]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["opensearch", "elasticsearch"])
def test_scores_are_those_of_the_local_index(
    request, engine, transactional_db, tenant, source, sluice_settings
):
    sluice_settings(EMBEDDER=words())
    for name, (text, _, _) in ARTICLES.items():
        sluice.submit(tenant, source, name=name, text=text, inline=True)

    def scores():
        return {
            (mode, question, result.document.name): result.score
            for _, question, _ in ARTICLES.values()
            for mode in ("keyword", "vector", "hybrid")
            for result in sluice.search(tenant, question, mode=mode, limit=100).results
        }

    local = scores()
    with using(engine, request):
        assert scores() == pytest.approx(local, abs=0.02)


@pytest.mark.parametrize("engine", ["opensearch", "elasticsearch"])
def test_without_the_engine_writes_are_accepted_and_queries_answer_503(
    engine, transactional_db, api, source, sluice_settings
):
    url = f"http://user:hunter2@127.0.0.1:{free_port()}"
    sluice_settings(INDEX={"BACKEND": engine, "OPTIONS": {"url": url}}, INLINE=True)
    assert api.post("/api/v1/sources/docs/documents", {"name": "a", "text": "a"}).status_code == 202
    for path, body in (("documents/filter", {}), ("search", {"query": "a"})):
        answer = api.post(f"/api/v1/{path}", body)
        assert (answer.status_code, answer["Retry-After"]) == (503, "5")
        assert b"127.0.0.1" not in answer.content
    with pytest.raises(Unavailable):
        get_index().check()
    settle()


def test_the_connection_of_django_elasticsearch_dsl_is_used(settings):
    with pytest.raises(ImproperlyConfigured, match="ELASTICSEARCH_DSL"):
        ElasticsearchIndex()
    settings.ELASTICSEARCH_DSL = {"search": {"hosts": "https://search.test:9200", "api_key": "k"}}
    client = ElasticsearchIndex(connection="search").store.cluster.client._connect()
    assert [node.host for node in client.transport.node_pool.all()] == ["search.test"]
    assert client._headers["authorization"] == "ApiKey k"


def test_native_vector_search_fits_elasticsearchs_typed_dsl():
    """No Elasticsearch server runs in CI, so this checks names and shapes only."""
    from inspect import signature

    from elasticsearch.dsl import DenseVector
    from elasticsearch.dsl.query import Knn

    class Cluster:
        def request(self, method, path, body):
            mapped.update(body["properties"])

    mapped, vector = {}, np.array([0.6, -0.8, 0], "f")
    vectors = Vectors(Cluster(), approximate=True)
    assert vectors.fields("copy", "model", pack(vector))["dense_3"] == [95, -127, 0]
    assert "dense_3" not in vectors.fields("copy", "model", pack(0 * vector))
    assert mapped["dense_3"].pop("type") == DenseVector.name
    assert mapped["dense_3"].keys() <= signature(DenseVector).parameters.keys()

    allowed = {"term": {"number": 1}}
    query = vectors.nearest("copy", "model", vector, [allowed], 10)
    assert query["knn"].keys() <= signature(Knn).parameters.keys()
    assert Knn(**query["knn"]).to_dict()["knn"]["query_vector"] == [95, -127, 0]
    assert allowed in query["knn"]["filter"]["bool"]["filter"]
