"""Finds and scores passages."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sluice.ingestion.embedding import unpack
from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.cluster import PAGE, Cluster
from sluice.metadata.engines.elastic.queries import MAX_CLAUSES, of_kind
from sluice.metadata.engines.elastic.vectors import Vectors
from sluice.metadata.search.index import K1, B, Hit, PassageQuery, PassageRecord, idf


@dataclass
class Statistics:
    passages: int = 0
    words: int = 0
    frequencies: Counter[str] = field(default_factory=Counter)

    def fill_in(self, passages: Sequence[PassageRecord], terms: Collection[str]) -> None:
        """Only what the engine doesn't know, since its scores rest on the rest."""
        if not self.passages:
            self.passages, self.words = len(passages), sum(len(each.terms) for each in passages)
        unknown = {term for term in terms if not self.frequencies[term]}
        counts = Counter(term for each in passages for term in unknown.intersection(each.terms))
        self.frequencies.update({term: min(n, self.passages) for term, n in counts.items()})


class Scorer:
    def __init__(self, cluster: Cluster, vectors: Vectors) -> None:
        self._cluster, self._vectors = cluster, vectors

    def statistics(self, copy: str, terms: Sequence[str]) -> Statistics:
        body = {
            "doc": {"words": " ".join(terms) or "-"},  # any word brings the totals
            "term_statistics": True,
            "positions": False,
            "offsets": False,
        }
        reply = self._cluster.request("POST", f"/{copy}/_termvectors", body)
        if not (words := reply.get("term_vectors", {}).get("words")):
            return Statistics()
        totals = words["field_statistics"]
        found = {term: words["terms"].get(term, {}).get("doc_freq", 0) for term in terms}
        return Statistics(max(totals["doc_count"], 0), max(totals["sum_ttf"], 0), Counter(found))

    def hits(
        self, copy: str, allowed: Sequence[Json], query: PassageQuery, statistics: Statistics
    ) -> list[Hit]:
        # Of a very long query, the rarest terms say the most.
        held = [term for term in query.terms if statistics.frequencies[term]]
        terms = sorted(held, key=statistics.frequencies.__getitem__)[:MAX_CLAUSES]
        words = {"bool": {"should": [{"term": {"words": term}} for term in terms]}}
        depth = min(query.depth, PAGE)
        body: Json = {
            "size": depth,
            "stored_fields": "_none_",
            "docvalue_fields": ["passage", "number"],
        }
        searches = []
        if terms:
            searches.append({"query": {"bool": {"must": words, "filter": allowed}}})
        if query.vector is not None:
            body["script_fields"] = {"cosine": self._vectors.cosine(query.embedder, query.vector)}
            nearest = self._vectors.nearest(copy, query.embedder, query.vector, allowed, depth)
            # Once they are chosen, BM25 takes the place of their score.
            bm25 = {"rescore_query": words if terms else {"match_none": {}}, "query_weight": 0}
            searches.append({"query": nearest, "rescore": {"window_size": depth, "query": bm25}})
        found = {}
        for search in searches:
            for hit in self._cluster.search(copy, body | search)["hits"]["hits"]:
                [id_], [number] = hit["fields"]["passage"], hit["fields"]["number"]
                [cosine] = hit["fields"].get("cosine") or [None]
                found[id_] = Hit(id_, number, hit["_score"] / self._inflation, cosine)
        return list(found.values())

    def any_without_vector(self, copy: str, allowed: Sequence[Json], embedder: str) -> bool:
        without = {"bool": {"must_not": {"term": {"embedder": embedder}}}}
        return self._cluster.finds_any(copy, of_kind("passage", *allowed, without))

    @cached_property
    def _inflation(self) -> float:
        """Elasticsearch, and OpenSearch before 3, multiply Lucene's BM25 by K1 + 1."""
        version = self._cluster.request("GET", "/")["version"]
        is_plain = version.get("distribution") == "opensearch" and version["number"][:2] not in (
            "1.",
            "2.",
        )
        return 1 if is_plain else K1 + 1


def score(
    passages: Iterable[PassageRecord], query: PassageQuery, statistics: Statistics
) -> Iterator[Hit]:
    """As the engine would, for a transaction's own passages, which it must not be given."""
    weights = {t: idf(statistics.frequencies[t], statistics.passages) for t in query.terms}
    for passage in passages:
        counts = Counter(term for term in passage.terms if term in weights)
        length = len(passage.terms) * statistics.passages / max(statistics.words, 1)
        bm25 = sum(weights[t] * n / (n + K1 * (1 - B + B * length)) for t, n in counts.items())
        cosine = None
        if query.vector is not None and passage.vector and passage.embedder == query.embedder:
            cosine = float(unpack(passage.vector) @ query.vector)
        if bm25 or cosine is not None:
            yield Hit(passage.id, passage.number, bm25, cosine)
