"""The backends `elasticsearch` and `opensearch`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sluice.ingestion.models import Tenant
from sluice.metadata import feed
from sluice.metadata.engines.elastic.clients import ElasticsearchClient, OpenSearchClient
from sluice.metadata.engines.elastic.scoring import Scorer, Statistics, score
from sluice.metadata.engines.elastic.store import ElasticStore
from sluice.metadata.engines.elastic.views import ElasticView
from sluice.metadata.engines.shared import SharedIndex
from sluice.metadata.filters.evaluation import evaluate
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes.records import readings
from sluice.metadata.search.index import Hits, PassageQuery
from sluice.metadata.search.records import passage_records


class ElasticIndex(SharedIndex):
    def __init__(self, store: ElasticStore) -> None:
        super().__init__(store)
        self._cluster = store.cluster
        self._scorer = Scorer(store.cluster, store.vectors)

    def find_passages(self, tenant: Tenant, tree: Node, query: PassageQuery) -> Hits:
        return self.asking(tenant, "passages", lambda: self._find_passages(tenant, tree, query))

    def _find_passages(self, tenant: Tenant, tree: Node, query: PassageQuery) -> Hits:
        head = feed.read_head(tenant)
        copy, due = self.reach(tenant, head, "passages")
        own = list(
            passage_records(
                tenant,
                [
                    number
                    for batch in feed.batches(due.owed, 1000, feed.deadline())
                    for number, reading in readings(tenant, batch)
                    if evaluate(tree, reading)
                ],
            )
        )
        by_vector_alone = query.vector is not None and not query.terms
        unembedded = by_vector_alone and any(each.embedder != query.embedder for each in own)
        hits, statistics = [], Statistics()
        if copy:
            allowed = ElasticView(self._cluster, copy, due.owed).compile(tree, "passage")
            statistics = self._scorer.statistics(copy, query.terms)
            hits = self._scorer.hits(copy, allowed, query, statistics)
            if by_vector_alone and not unembedded:
                unembedded = self._scorer.any_without_vector(copy, allowed, query.embedder)
        statistics.fill_in(own, query.terms)
        return Hits(
            hits=[*hits, *score(own, query, statistics)],
            passages=statistics.passages,
            frequencies=statistics.frequencies,
            unembedded=unembedded,
        )


class ElasticsearchIndex(ElasticIndex):
    def __init__(
        self,
        *,
        url: str | Sequence[str] | None = None,
        connection: str = "default",
        client: Mapping[str, Any] | None = None,
        prefix: str | None = None,
        settings: Mapping[str, Any] | None = None,
        approximate: bool = True,
    ) -> None:
        vendor = ElasticsearchClient(_options(url, client), None if url else connection)
        super().__init__(ElasticStore(vendor, prefix, settings or {}, approximate=approximate))


class OpenSearchIndex(ElasticIndex):
    def __init__(
        self,
        *,
        url: str | Sequence[str] | None = None,
        client: Mapping[str, Any] | None = None,
        prefix: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        vendor = OpenSearchClient(_options(url, client))
        super().__init__(ElasticStore(vendor, prefix, settings or {}, approximate=False))


def _options(url: str | Sequence[str] | None, client: Mapping[str, Any] | None) -> dict[str, Any]:
    return {**({"hosts": url} if url else {}), **(client or {})}
