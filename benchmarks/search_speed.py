"""Times the top 10 against OpenSearch, and at ten times the size against itself."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from typing import Any
from unittest.mock import patch
from zlib import crc32

import urllib3

import sluice
from benchmarks import harness, search_corpus
from benchmarks.harness import interleaved, ms, print_table
from project.services.servers import OpenSearch

FILTERS = {"none": None, "50%": "half", "1%": "hundredth", "0.01%": "rare"}
CLAIMS = list(search_corpus.claims().values())
# Whole claims, and two or three words of each, as people type them
QUERIES = CLAIMS + [
    " ".join([word for word in claim.split() if len(word) > 4][: 2 + at % 2]) or claim
    for at, claim in enumerate(CLAIMS)
]
QUERIES[::2], QUERIES[1::2] = QUERIES[: len(CLAIMS)], QUERIES[len(CLAIMS) :]


def condition(key: str | None, query: str) -> Any:
    """Each query has a value of its own."""
    return key and {"key": key, "op": "=", "value": crc32(query.encode()) % search_corpus.KEYS[key]}


def fill(passages: int, per_document: int) -> Any:
    from sluice.ingestion.models import Tenant
    from sluice.ingestion.submission import Item

    slug = f"s{passages}-{per_document}"
    tenant = Tenant.objects.filter(slug=slug).first() or sluice.create_tenant(slug)
    source = tenant.sources.first() or sluice.create_source(tenant, "docs")
    count, done = passages // per_document, tenant.documents.count()
    items = (
        Item(name=f"d{at}", text="\n\n".join(texts), metadata=metadata)
        for at, (texts, metadata) in enumerate(search_corpus.documents(count, per_document))
        if at >= done
    )
    while done < count and (batch := list(islice(items, 1000))):
        sluice.submit_many(tenant, source, batch, inline=True)
    while True:
        try:
            sluice.search(tenant, "first", mode="keyword")
            return tenant
        except sluice.SluiceError as error:
            if error.code != "index_behind":
                raise


def race(sides: dict[str, Callable[[str], object]], rounds: int) -> list[float]:
    """Every side gets the same queries in the same order, once to warm it and once timed."""

    def asking(side: Callable[[str], object], queries: Iterator[str]) -> object:
        return side(next(queries))

    calls = {name: partial(asking, side, cycle(QUERIES[:rounds])) for name, side in sides.items()}
    return list(interleaved(calls, rounds=rounds, warm_up=rounds).values())


def against_opensearch(tenant: Any, url: str, rounds: int) -> None:
    from benchmarks.search_peer import Peer
    from sluice.ingestion.embedding import get_embedder
    from sluice.ingestion.tenants import create_key

    peer, embedder = Peer(url, tenant), get_embedder()
    assert embedder is not None
    for query, where in zip(QUERIES * 10, cycle([*FILTERS.values(), None]), strict=False):
        peer.search(
            query, condition(where, query), None
        )  # until the JVM has compiled its hot paths
    pool = urllib3.PoolManager(headers={"Authorization": f"Bearer {create_key(tenant)[1]}"})

    def rows(mode: str, address: str | None) -> Iterator[Sequence[str]]:
        def theirs(where: Any, query: str) -> object:
            vector = embedder.embed_query(query) if mode == "hybrid" else None
            return peer.search(query, condition(where, query), vector)

        def ours(where: Any, query: str) -> object:
            body = {"query": query, "filter": condition(where, query), "mode": mode}
            if address is None:
                return sluice.search(tenant, **body).results  # type: ignore[arg-type]
            return pool.request("POST", f"{address}/api/v1/search", json=body).json()["results"]

        ratios = []
        for name, where in FILTERS.items():
            sides = {"ours": partial(ours, where), "theirs": partial(theirs, where)}
            mine, peers = race(sides, rounds // 4 if mode == "hybrid" else rounds)  # type: ignore[arg-type]
            ratios.append(peers / mine)
            yield name, ms(mine), ms(peers), f"{ratios[-1]:.1f}×"
        yield "geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}×"

    for mode in ("keyword", "hybrid"):
        print_table([f"{mode}, filter", "Sluice", "OpenSearch", "ratio"], rows(mode, None))
    with harness.web_server() as address:
        header = ["keyword, filter", "Sluice over HTTP", "OpenSearch", "ratio"]
        print_table(header, rows("keyword", address))


def against_itself(small: Any, large: Any, rounds: int) -> None:
    from sluice.metadata.search.local import nearest

    def top(tenant: Any, where: Any, mode: Any, query: str) -> set[str]:
        found = sluice.search(tenant, query, filter=condition(where, query), mode=mode)
        return {result.text for result in found.results}

    def recall(where: Any, mode: str) -> str:
        shares = []
        for query in QUERIES[:rounds]:
            found = top(large, where, mode, query)
            with patch.object(nearest, "EXACT_ROWS", float("inf")):
                exact = top(large, where, mode, query)
            shares += [text in found for text in exact]
        return f"{statistics.mean(shares):.3f}" if shares else "no match"

    def rows() -> Iterator[Sequence[str]]:
        for name, where in FILTERS.items():
            sides = {each.slug: partial(top, each, where, "hybrid") for each in (small, large)}
            few, many = race(sides, rounds)  # type: ignore[arg-type]
            recalls = recall(where, "hybrid"), recall(where, "vector")
            yield name, ms(few), ms(many), f"{many / few:.1f}×", *recalls

    sizes = [f"{each.ledger.passages:,}" for each in (small, large)]
    print_table(["hybrid, filter", *sizes, "growth", "recall@10", "of vectors alone"], rows())


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--per-document", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--scale", action="store_true", help="compare with ten times as many")
    parser.add_argument("--opensearch", metavar="URL", help="use this server, not a new one")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = stack.enter_context(harness.site(options.cache, postgres=options.postgres))
        from django.conf import settings
        from django.test import override_settings

        embedder = {
            "BACKEND": "benchmarks.search_corpus.SentenceEmbedder",
            "OPTIONS": {"file": str(home.parent / "sentences.npy"), "queries": QUERIES},
        }
        stack.enter_context(override_settings(SLUICE=settings.SLUICE | {"EMBEDDER": embedder}))
        tenant = fill(options.passages, options.per_document)
        if options.scale:
            large = fill(10 * options.passages, options.per_document)
            against_itself(tenant, large, options.rounds // 2)
        else:
            url = options.opensearch or stack.enter_context(OpenSearch(heap="2g")).url
            against_opensearch(tenant, url, options.rounds)
    print(f"\n{harness.hardware()}")


if __name__ == "__main__":
    main()
