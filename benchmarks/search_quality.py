"""nDCG@10 on SciFact through the HTTP API, with default settings, and what a threshold keeps."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks import harness, search_corpus
from tests.search.handbook import UNRELATED


def labels() -> dict[str, set[str]]:
    relevant = defaultdict(set)
    for line in (search_corpus.SCIFACT / "qrels.tsv").read_text().splitlines()[1:]:
        claim, abstract, _ = line.split("\t")
        relevant[claim].add(abstract)
    return relevant


def ndcg(found: Sequence[str], relevant: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    got = sum(gain for gain, each in zip(gains, found, strict=False) if each in relevant)
    return got / sum(gains[: len(relevant)])


def measure(size: int) -> Iterator[Sequence[str]]:
    from rest_framework.test import APIClient

    import sluice
    from sluice.ingestion.models import Tenant
    from sluice.ingestion.queue.turns import drain
    from sluice.ingestion.tenants import create_key

    slug = f"scifact-{size}"
    tenant = Tenant.objects.filter(slug=slug).first() or sluice.create_tenant(slug)
    client = APIClient(HTTP_AUTHORIZATION=f"Bearer {create_key(tenant)[1]}")

    def post(path: str, body: Any) -> Any:
        return client.post(f"/api/v1/{path}", body, format="json").json()

    post("sources", {"code": "abstracts"})
    items = [
        {"external_id": each["_id"], "name": each["title"], "text": each["text"]}
        for each in search_corpus.abstracts()[:size]
    ]
    for start in range(0, len(items), 1000):
        assert "results" in post("sources/abstracts/documents", items[start : start + 1000])
    drain()
    held = {item["external_id"] for item in items}
    relevant = {claim: found & held for claim, found in labels().items() if found & held}
    claims = search_corpus.claims()

    def scores(query: str, mode: str) -> dict[str, float]:
        found = post("search", {"query": query, "mode": mode, "group_by_document": True})
        assert found["mode"] == mode, found
        return {each["document"]["external_id"]: each["score"] for each in found["results"]}

    for mode in ("keyword", "vector", "hybrid"):
        found = {claim: scores(claims[claim], mode) for claim in relevant}
        quality = statistics.mean(ndcg(list(found[claim]), relevant[claim]) for claim in found)
        answers = [found[c][each] for c in found for each in relevant[c] if each in found[c]]
        kept = statistics.mean(score >= 0.5 for score in answers)
        dropped = sum(max(scores(query, mode).values(), default=0) < 0.5 for query in UNRELATED)
        yield mode, f"{quality:.3f}", f"{kept:.0%}", f"{dropped} of {len(UNRELATED)}"


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--abstracts", type=int, default=5183)
    options = parser.parse_args()
    with harness.site(options.cache, postgres=options.postgres, embedder=True):
        header = ["mode", "nDCG@10", "relevant hits kept at 0.5", "unrelated questions left empty"]
        harness.print_table(header, measure(options.abstracts))


if __name__ == "__main__":
    main()
