"""Times the OpenSearch index against its client used by hand, on the same server."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from random import Random
from typing import Any

from django.conf import settings
from django.test import override_settings
from opensearchpy import OpenSearch, helpers

import sluice
from benchmarks import harness
from benchmarks.filters.__main__ import race, warm
from benchmarks.filters.data import SHAPES, Asked
from benchmarks.filters.peers import OpenSearchPeer
from benchmarks.harness import ms
from project.services import servers

RAW = "engines-raw"
ONE_BY_ONE = 200


def indexing(tenant: Any, client: OpenSearch, options: Any) -> None:
    from sluice.metadata.engines.elastic.mapping import SETTINGS, mappings
    from sluice.metadata.engines.elastic.store import document_actions
    from sluice.metadata.indexes import get_index

    records = [
        {"_index": RAW, "_id": action["_id"], "_source": record}
        for start in range(1, options.size + 1, 1000)
        for _, action, record in document_actions(
            tenant, list(range(start, min(start + 1000, options.size + 1))), 1
        )
    ]

    def anew() -> None:
        client.indices.delete(index=RAW, ignore_unavailable=True)
        body = {"settings": SETTINGS | {"number_of_replicas": 0}, "mappings": mappings()}
        client.indices.create(index=RAW, body=body)

    def raw(count: int = options.size) -> None:
        anew()
        helpers.bulk(client, records[:count], chunk_size=1000)
        client.indices.refresh(index=RAW)

    def rebuild() -> None:
        get_index().rebuild(tenant)
        assert sluice.filter_documents(tenant).count == options.size

    raw(20_000)  # warms the JVM
    seconds = harness.interleaved({"us": rebuild, "raw": raw}, rounds=options.builds, warm_up=0)
    anew()
    singly = iter(records)

    def write_one() -> None:
        record = next(singly)
        client.index(index=RAW, id=record["_id"], body=record["_source"], refresh=True)

    one = harness.interleaved({"one": write_one}, rounds=ONE_BY_ONE, warm_up=50)["one"]
    client.indices.delete(index=RAW)
    rates = {
        "Sluice: a rebuild, from the database": options.size / seconds["us"],
        "`helpers.bulk`, the same records ready in memory": options.size / seconds["raw"],
        "One record and a refresh at a time": 1 / one,
    }
    ours = next(iter(rates.values()))
    harness.print_table(
        ["Indexing", "Documents a second", "Sluice's rate over it"],
        ([name, f"{rate:,.0f}", f"{ours / rate:.2f}×"] for name, rate in rates.items()),
    )


def filtering(tenant: Any, client: OpenSearch, options: Any) -> None:
    index = OpenSearchPeer(options.url, options.size).index.lstrip("/")

    def by_hand(asked: Asked) -> int:
        query = {"bool": {"filter": asked.opensearch}}
        body = {"query": query, "size": 20, "track_total_hits": True}
        return int(client.search(index=index, body=body)["hits"]["total"]["value"])

    sides: dict[str, Callable[[Asked], int]] = {
        "us": lambda asked: sluice.filter_documents(tenant, asked.sluice).count,
        "hand": by_hand,
    }
    for side in sides.values():
        warm(side, options.warm)

    def rows() -> Iterator[list[str]]:
        ratios = []
        for shape in SHAPES:
            seconds, count = race(sides, shape, options.rounds)
            ratios.append(seconds["us"] / seconds["hand"])
            yield [shape, f"{count:,}", *map(ms, seconds.values()), f"{ratios[-1]:.1f}×"]
        yield ["Geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.1f}×"]

    harness.print_table(["Filter", "Matches", "Sluice", "By hand", "Sluice takes"], rows())


def other_reads(tenant: Any, client: OpenSearch, options: Any) -> None:
    find = partial(sluice.filter_documents, tenant, SHAPES["Common equality"](Random(0)).sluice)
    [document] = find(limit=1).results

    def write_and_filter() -> None:
        sluice.update_metadata(tenant, document, {"note": time.time()})
        find()

    def uncached(read: Callable[..., object], **arguments: Any) -> Callable[[], object]:
        def run() -> None:
            client.indices.clear_cache(index="sluice_benchmark_*", request=True)
            read(**arguments)

        return run

    reads = {
        "Newest first": partial(find, order_by="-$created_at"),
        "Ordered by a number": partial(find, order_by="-price"),
        "Ordered by a unique text": partial(find, order_by="title"),
        "Facets of three keys": uncached(find, facets=["tags", "year", "customer"], facet_limit=10),
        "The summary": uncached(partial(sluice.summarize, tenant)),
        "A metadata update, and a filter that sees it": write_and_filter,
    }
    harness.print_table(
        ["Read", "Time"],
        (
            [name, ms(harness.interleaved({name: read}, rounds=7)[name])]
            for name, read in reads.items()
        ),
    )


PARTS = {"indexing": indexing, "filtering": filtering, "reads": other_reads}


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="documents")
    parser.add_argument("--builds", type=int, default=3, help="rounds of `indexing`")
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--warm", type=float, default=20, help="seconds to warm each side")
    parser.add_argument("--url", help="of an OpenSearch to fill, instead of starting one")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with harness.site(options.cache, postgres=options.postgres) as home, ExitStack() as stack:
        from benchmarks.filters.tenants import filled
        from sluice.metadata.indexes import get_index

        tenant = filled(f"filters-{options.size}", options.size)
        options.url = options.url or stack.enter_context(servers.OpenSearch(heap="2g")).url
        index = {
            "BACKEND": "opensearch",
            "OPTIONS": {"url": options.url, "prefix": "sluice_benchmark"},
        }
        stack.enter_context(override_settings(SLUICE=settings.SLUICE | {"INDEX": index}))
        client = OpenSearch(options.url, timeout=120)
        version = client.info()["version"]["number"]
        print(
            f"{options.size:,} documents on {home.name}, OpenSearch {version}; {harness.hardware()}"
        )
        for part in options.parts:
            if part != "indexing" and not get_index().saved_number(tenant):
                get_index().rebuild(tenant)
            PARTS[part](tenant, client, options)


if __name__ == "__main__":
    main()
