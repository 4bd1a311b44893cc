"""Times `sluice.filter_documents` against OpenSearch and PostgreSQL JSONB, and its writes."""

import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import sluice
from benchmarks import harness
from benchmarks.filters.data import SHAPES, Asked
from benchmarks.filters.peers import Http, JsonbPeer, OpenSearchPeer
from benchmarks.harness import ms
from project.services.servers import OpenSearch, Postgres

Side = Callable[[Asked], int]


def race(sides: dict[str, Side], shape: str, rounds: int) -> tuple[dict[str, float], int]:
    """Each side's median on the same filters, whose counts must agree, and the median count."""
    counts: dict[str, list[int]] = {name: [] for name in sides}
    draw = Random(shape)
    filters = [SHAPES[shape](draw) for _ in range(rounds + 2)]

    def ask(name: str) -> None:
        counts[name].append(sides[name](filters[len(counts[name])]))

    seconds = harness.interleaved({name: partial(ask, name) for name in sides}, rounds=rounds)
    first, *others = counts.values()
    assert all(other == first for other in others), f"{shape}: the counts differ: {counts}"
    return seconds, statistics.median_low(first)


def warm(side: Side, seconds: float) -> None:
    """A JVM needs thousands of requests to reach its speed."""
    draw = Random("warm")
    for shape in SHAPES.values():
        until = time.monotonic() + seconds / len(SHAPES)
        while time.monotonic() < until:
            side(shape(draw))


def cache_files(home: Path) -> None:
    """Data kept from an earlier run may have left the file cache, on any side."""
    # In another process: closing a database's file here would drop this one's locks on it.
    read = ["find", str(home.parent), "-type", "f", "-exec", "cat", "{}", "+"]
    subprocess.run(read, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)


def ours(tenant: Any) -> Side:
    return lambda asked: sluice.filter_documents(tenant, asked.sluice).count


def against_peers(tenant: Any, options: Any, home: Path) -> None:
    with (
        OpenSearch(home.parent / "opensearch", heap="2g") as search,
        Postgres(home.parent / "jsonb") as postgres,
    ):
        engine = OpenSearchPeer(search.url, options.size).count
        jsonb = JsonbPeer(postgres.url, options.size).count
        warm(engine, options.warm)
        cache_files(home)
        warm(ours(tenant), options.warm / 10)
        ratios: list[tuple[float, float]] = []

        def rows() -> Iterator[list[str]]:
            for shape in SHAPES:
                # Apart, since a scan of the table would empty the processor's caches for both.
                one, count = race({"us": ours(tenant), "peer": engine}, shape, options.rounds)
                two, _ = race({"us": ours(tenant), "peer": jsonb}, shape, options.rounds // 10 + 3)
                ratios.append((one["peer"] / one["us"], two["peer"] / two["us"]))
                first = [ms(one["us"]), ms(one["peer"]), f"{ratios[-1][0]:.1f}×"]
                second = [ms(two["us"]), ms(two["peer"]), f"{ratios[-1][1]:.1f}×"]
                yield [shape, f"{count:,}", *first, *second]
            means = [
                f"{statistics.geometric_mean(each):.1f}×" for each in zip(*ratios, strict=True)
            ]
            yield ["Geometric mean", "", "", "", means[0], "", "", means[1]]

        header = ["Shape", "Matches", "Sluice", "OpenSearch", "Ratio", "Sluice", "JSONB", "Ratio"]
        harness.print_table(header, rows())


def through_http(tenant: Any, options: Any, home: Path) -> None:
    from sluice.ingestion.tenants import create_key

    with harness.web_server() as url:
        http = Http(url, Authorization=f"Bearer {create_key(tenant)[1]}")

        def remote(asked: Asked) -> int:
            body = {"filter": asked.sluice}
            return int(http.send("POST", "/api/v1/documents/filter", body)["count"])

        warm(remote, 2)
        sides = {"python": ours(tenant), "http": remote}
        times = ((shape, race(sides, shape, options.rounds)[0]) for shape in SHAPES)
        harness.print_table(
            ["Shape", "Python", "HTTP", "More"],
            ([s, ms(t["python"]), ms(t["http"]), ms(t["http"] - t["python"])] for s, t in times),
        )


def after_a_write(tenant: Any, options: Any, home: Path) -> None:
    draw, count = Random(0), ours(tenant)
    documents = sluice.filter_documents(tenant, order_by="title", limit=1000).results

    def row(shape: str) -> list[str]:
        times: list[list[float]] = [[], []]
        for _ in range(options.rounds):
            sluice.update_metadata(tenant, draw.choice(documents), {"note": secrets.token_hex(4)})
            for seconds in times:
                seconds.append(timed(partial(count, SHAPES[shape](draw))))
        after, quiet = map(statistics.median, times)
        return [shape, ms(quiet), ms(after), f"{after / quiet:.1f}×"]

    harness.print_table(["Shape", "Quiet", "After a write", "Ratio"], map(row, SHAPES))


def other_reads(tenant: Any, options: Any, home: Path) -> None:
    common = SHAPES["Common equality"](Random(0)).sluice
    find = partial(sluice.filter_documents, tenant, common)
    ids = [f"record-{number}" for number in range(1, 20_000, 2)]
    reads: dict[str, Callable[[], object]] = {
        "Ordered by a number": partial(find, order_by="-price"),
        "Ordered by a unique text": partial(find, order_by="title"),
        "A page of 1,000": partial(find, limit=1000),
        "Facets of three keys": partial(find, facets=["tags", "year", "customer"], facet_limit=10),
        "Facets of a unique key": partial(find, facets=["path"], facet_limit=10),
        "`in` with 10,000 ids": partial(
            sluice.filter_documents, tenant, {"key": "$external_id", "op": "in", "value": ids}
        ),
        "The summary": partial(sluice.summarize, tenant),
    }
    times = harness.interleaved(reads, rounds=3, warm_up=1)
    harness.print_table(["Read", "Time"], ([name, ms(each)] for name, each in times.items()))


def first_filter(tenant: Any, options: Any, home: Path) -> None:
    command = [sys.executable, "-m", "benchmarks.filters.first", tenant.slug]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(3)]
    seconds, memory = map(statistics.median, zip(*runs, strict=True))
    row = [ms(seconds), f"{memory:.0f} MB"]
    harness.print_table(["A new process's first filter, with imports", "Peak memory"], [row])


def bulk_update(tenant: Any, options: Any, home: Path) -> None:
    from benchmarks.filters.tenants import filled
    from sluice.ingestion.tenants import create_key

    # A tenant of its own, so that the other parts always meet the same index
    tenant, other = filled(f"updated-{options.updated}", options.updated), filled("other", 100)
    path = f"/api/v1/documents/{sluice.filter_documents(other).results[0].id}"
    with harness.web_server() as url, ThreadPoolExecutor() as pool:
        http = Http(url, Authorization=f"Bearer {create_key(other)[1]}")

        def write() -> float:
            time.sleep(0.05)
            body = {"metadata": {"note": secrets.token_hex(4)}}
            started, answer = time.perf_counter(), http.send("PATCH", path, body)
            assert "id" in answer, answer
            return time.perf_counter() - started

        def until_done() -> list[float]:
            return [write() for _ in iter(lambda: done, True)]

        quiet, done = [write() for _ in range(20)][5:], False
        waits, mark = pool.submit(until_done), secrets.token_hex(4)
        everything = {"key": "year", "op": ">", "value": 0}
        seconds = timed(lambda: sluice.update_documents(tenant, everything, set={"mark": mark}))
        done, started = True, time.perf_counter()
        filled(tenant.slug, options.updated)  # asks until the index has caught up
        found = sluice.filter_documents(tenant, {"key": "mark", "op": "=", "value": mark})
        assert found.count == options.updated
        rows = [
            [
                f"Updating {options.updated:,} by filter",
                f"{options.updated / seconds:,.0f} a second",
            ],
            ["Until the next filter answers", ms(time.perf_counter() - started)],
            ["Another tenant's write, before: median", ms(statistics.median(quiet))],
            ["Meanwhile: median", ms(statistics.median(waits.result()))],
            ["Meanwhile: longest", ms(max(waits.result()))],
        ]
    harness.print_table(["Measure", "Result"], rows)


def reindex(tenant: Any, options: Any, home: Path) -> None:
    from sluice.metadata.indexes import folders, get_index

    seconds = timed(lambda: get_index().rebuild(tenant))
    size = sum(
        path.stat().st_size for path in folders.folder_of("documents", tenant.uuid).iterdir()
    )
    harness.print_table(["Rebuilding", "On disk"], [[f"{seconds:.1f} s", f"{size / 2**20:.0f} MB"]])


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


PARTS = {
    "peers": against_peers,
    "http": through_http,
    "write": after_a_write,
    "reads": other_reads,
    "first": first_filter,
    "bulk": bulk_update,
    "reindex": reindex,
}


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="documents")
    parser.add_argument("--updated", type=int, default=100_000, help="documents, for `bulk`")
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--warm", type=float, default=40, help="seconds to warm OpenSearch")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with harness.site(options.cache, postgres=options.postgres) as home:
        from benchmarks.filters.tenants import filled

        tenant = filled(f"filters-{options.size}", options.size)
        print(f"{options.size:,} documents on {home.name}; {harness.hardware()}")
        for part in options.parts:
            cache_files(home)
            PARTS[part](tenant, options, home)


if __name__ == "__main__":
    main()
