"""Concurrent clients of mixed reads and writes against the ready site. Exits with 1 on any 5xx."""

import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any

import httpx

from benchmarks import harness

WORDS = [f"word{number}" for number in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
TEAMS = ["red", "green", "blue", "gold"]
MIX = {
    "search": 22,
    "filter": 22,
    "read": 10,
    "counts": 4,
    "summary": 2,
    "submit": 14,
    "upload": 5,
    "submit_list": 1,
    "replace": 5,
    "patch": 8,
    "update_many": 1,
    "reindex": 2,
    "delete": 4,
}


def item(dice: random.Random) -> dict[str, Any]:
    words = dice.choices(WORDS, cum_weights=ZIPF, k=dice.choice([30, 100, 400]))
    metadata = {"team": dice.choice(TEAMS), "year": dice.randrange(1990, 2030)}
    return {"name": " ".join(words[:3]), "text": " ".join(words), "metadata": metadata}


class Client:
    """Sends each request as soon as the last is answered. A tenant's clients share `ids`."""

    def __init__(self, address: str, key: str, ids: list[str], seed: int) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=f"{address}/api/v1/", headers=headers, timeout=120)
        self.ids = ids
        self.dice = random.Random(seed)

    def send(self, kind: str) -> httpx.Response:
        dice, post, documents = self.dice, self.http.post, "sources/docs/documents"
        document = f"documents/{dice.choice(self.ids)}"
        year = {"key": "year", "op": "=", "value": dice.randrange(1990, 2030)}
        team = {"key": "team", "op": "=", "value": dice.choice(TEAMS)}
        match kind:
            case "search":
                query = " ".join(dice.choices(WORDS, cum_weights=ZIPF, k=3))
                return post("search", json={"query": query, "filter": team})
            case "filter":
                return post("documents/filter", json={"filter": {"or": [team, year]}, "limit": 20})
            case "read":
                return self.http.get(document)
            case "counts":
                return self.http.get("queue")
            case "summary":
                return self.http.get("metadata/summary")
            case "submit":
                return post(documents, json=item(dice))
            case "upload":
                sent = item(dice)
                files = {"file": ("notes.md", sent["text"].encode())}
                return post(documents, files=files, data={"metadata": json.dumps(sent["metadata"])})
            case "submit_list":
                return post(documents, json=[item(dice) for _ in range(20)])
            case "replace":
                return post(documents, json=item(dice) | {"external_id": str(dice.randrange(10))})
            case "patch":
                return self.http.patch(document, json={"metadata": {"year": year["value"]}})
            case "update_many":
                changes = {"filter": {"and": [team, year]}, "set": {"seen": dice.randrange(100)}}
                return post("documents/update", json=changes)
            case "reindex":
                return post(f"{document}/reindex")
            case _:
                return self.http.delete(document)


class Results:
    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.statuses: dict[str, Counter[str]] = defaultdict(Counter)
        self.faults: Counter[str] = Counter()
        self.lock = threading.Lock()

    def gather(self, client: Client, deadline: float) -> None:
        while (started := time.monotonic()) < deadline:
            [kind] = client.dice.choices(list(MIX), list(MIX.values()))
            try:
                response = client.send(kind)
                status, text = str(response.status_code), response.text
            except httpx.TransportError as error:
                status, text = "no answer", repr(error)
            with self.lock:
                self.seconds[kind].append(time.monotonic() - started)
                self.statuses[kind][status] += 1
                # Another client may have deleted the document, or queued it already.
                if not status.startswith("2") and status not in ("404", "409"):
                    self.faults[f"{kind}: {status} {text[:200]}"] += 1
            if kind == "submit" and status == "202":
                client.ids.append(response.json()["id"])

    def row(self, kind: str) -> list[object]:
        seconds = self.seconds[kind]
        answers = ", ".join(f"{n:,} × {code}" for code, n in sorted(self.statuses[kind].items()))
        return [kind, answers, *(harness.ms(harness.percentile(seconds, p)) for p in (50, 99, 100))]


def seed_tenant(number: int, documents: int) -> tuple[str, list[str]]:
    from sluice.ingestion.sources import create_source
    from sluice.ingestion.submission import Item, submit_many
    from sluice.ingestion.tenants import create_key, create_tenant

    dice = random.Random(number)
    tenant = create_tenant(f"load-{time.time_ns()}")
    create_source(tenant, "docs")
    ids = []
    for done in range(0, documents, 1000):
        items = [Item(**item(dice)) for _ in range(min(1000, documents - done))]
        ids += [str(document.pk) for document in submit_many(tenant, "docs", items)]
    return create_key(tenant)[1], ids


def wait_for_workers() -> None:
    from sluice.metadata.monitoring.figures import documents

    while any(counts["waiting"] or counts["running"] for counts in documents().values()):
        time.sleep(0.2)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--tenants", type=int, default=4)
    parser.add_argument("--documents", type=int, default=1000, help="of each tenant, at the start")
    parser.add_argument("--embedder", action="store_true", help="embed with the real model")
    options = parser.parse_args()
    site = harness.site(options.cache, postgres=options.postgres, embedder=options.embedder)
    with site, harness.workers(), harness.web_server() as address:
        from sluice.metadata.monitoring.figures import failures

        tenants = [seed_tenant(number, options.documents) for number in range(options.tenants)]
        wait_for_workers()
        clients = [Client(address, *tenants[n % len(tenants)], -n) for n in range(options.clients)]
        results = Results()
        deadline = time.monotonic() + options.seconds
        with ThreadPoolExecutor(len(clients)) as pool:
            list(pool.map(lambda client: results.gather(client, deadline), clients))
        wait_for_workers()
        drained = time.monotonic() - deadline
        results.faults += Counter({f"failed: {cause}": n for _, cause, n in failures()})

    harness.print_table(
        ["Request", "Answers", "Median", "99th percentile", "Slowest"],
        (results.row(kind) for kind in MIX if kind in results.seconds),
    )
    total = sum(map(len, results.seconds.values()))
    print(f"\n{total:,} requests, {total / options.seconds:,.0f} a second. {harness.hardware()}")
    print(f"The backlog was gone {drained:.1f} s after the end. Faults: {results.faults.total()}")
    for fault, count in results.faults.most_common(10):
        print(f"  {count} × {fault}")
    sys.exit(bool(results.faults))


if __name__ == "__main__":
    main()
