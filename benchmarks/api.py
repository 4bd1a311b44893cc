"""Times every endpoint over HTTP, for a tenant of a usual size and one ten times as large."""

import http.client
import json
import os
import random
import re
import statistics
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.files.base import ContentFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from benchmarks import harness

WORDS = [f"w{number:x}" for number in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
FIELDS = {"fields": [{"key": "team", "type": "keyword"}, {"key": "year", "type": "number"}]}
RECENT = {"key": "year", "op": ">=", "value": 2015}
ONE_PERCENT = {"key": "lot", "op": "=", "value": 7}
chance = random.Random(1)


def item(words: int = 60) -> dict[str, Any]:
    metadata = {
        "team": f"team-{chance.randrange(10)}",
        "year": chance.randint(2000, 2025),
        "lot": chance.randrange(100),
        "tags": chance.choices(WORDS, cum_weights=ZIPF, k=3),
    }
    text = " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=words))
    return {"name": text[:30], "text": text, "metadata": metadata}


def fill(sizes: dict[str, int]) -> None:
    """89% completed and 1% failed in `library`, 10% waiting in `inbox`."""
    import sluice
    from sluice.ingestion.queue.turns import drain
    from sluice.metadata.schemas import set_schema

    for code, share in [("library", 0.9), ("inbox", 0.1)]:
        for slug, size in sizes.items():
            if code == "library":
                sluice.create_tenant(slug)
            sluice.create_source(slug, code)
            set_schema(slug, code, FIELDS)
            items = [
                sluice.Item(
                    **item() | {"external_id": f"{code}-{n}"} | ({} if n % 90 else {"text": " "})
                )
                for n in range(int(size * share))
            ]
            for start in range(0, len(items), 1000):
                sluice.submit_many(slug, code, items[start : start + 1000])
        if code == "library":
            drain()


class Caller:
    """Calls with one key, and keeps the time of the last call."""

    def __init__(self, address: str, slug: str, **fields: Any) -> None:
        from sluice.ingestion.tenants import create_key

        self.connection = http.client.HTTPConnection(urlsplit(address).netloc)
        self.key = f"Bearer {create_key(slug, **fields)[1]}"
        self.folder = Path(os.environ["SLUICE_HOME"], slug)  # an empty one, to sync
        self.folder.mkdir(exist_ok=True)
        self.seconds = 0.0

    def __call__(self, line: str, body: Any = None, kind: str = "application/json") -> Any:
        method, path = line.split()
        sent = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        self.connection.connect()
        started = time.perf_counter()
        headers = {"Authorization": self.key, "Content-Type": kind}
        self.connection.request(method, f"/api/v1/{path}", sent, headers)
        response = self.connection.getresponse()
        content = response.read()
        self.seconds = time.perf_counter() - started
        self.connection.close()
        assert response.status < 300, (line, response.status, content[:300])
        return (
            json.loads(content)
            if response.getheader("Content-Type") == "application/json"
            else None
        )


Request = tuple[Any, ...]


def requests(api: Caller, scoped: Caller, scale: int) -> Iterator[tuple[str, Caller, Request]]:
    """One round, which leaves the tenant as it was. `scale` sizes the requests marked ×."""

    def first(query: str) -> str:
        return f"documents/{api(f'GET documents?limit=1&{query}')['results'][0]['id']}"

    done = first("status=completed")
    for path in ("health", "openapi", "docs", "queue", "sources", "sources/library"):
        yield f"GET {path.replace('library', '{code}')}", api, (f"GET {path}",)
    for path in ("", "/passages", "/attempts", "/file"):
        yield f"GET documents/{{id}}{path}", api, (f"GET {done}{path}",)
    queries = ["", "status=failed", "status=waiting", "status=paused", "error=none", "source=inbox"]
    for query in [*queries, "external_id=inbox-5"]:
        yield f"GET documents?{query}".rstrip("?"), api, (f"GET documents?{query}",)
    yield "GET documents × 100 rows", api, (f"GET documents?limit={100 * scale}",)
    for path in ("queue", "documents", "documents?status=failed", "documents?external_id=none"):
        yield f"GET {path}, scoped", scoped, (f"GET {path}",)

    for caller, note in [(api, ""), (scoped, ", scoped")]:
        yield f"POST documents/filter{note}", caller, ("POST documents/filter", {"filter": RECENT})
        yield f"GET metadata/summary{note}", caller, ("GET metadata/summary",)
        yield f"POST search{note}", caller, ("POST search", {"query": item(5)["text"]})
    sorted_facets = {"filter": RECENT, "order_by": "-year", "facets": ["team", "tags"]}
    yield (
        "POST documents/filter, sorted, with facets",
        api,
        ("POST documents/filter", sorted_facets),
    )
    question = {"knowledge_id": "library", "query": item(5)["text"]}
    yield "POST dify/retrieval", api, ("POST dify/retrieval", question)
    yield "POST documents/export, 1%", api, ("POST documents/export", {"filter": ONE_PERCENT})
    yield "GET sources/{code}/schema", api, ("GET sources/library/schema",)

    change = {"metadata": {"seen": time.time()}}
    yield "PATCH documents/{id}", api, (f"PATCH {done}", change)
    yield "POST documents/filter, after that", api, ("POST documents/filter", {"filter": RECENT})
    change = {"filter": ONE_PERCENT, "set": {"seen": time.time()}}
    yield "POST documents/update, 1%", api, ("POST documents/update", change)
    for action in ("pause", "resume", "cancel", "retry"):
        yield (
            f"POST documents/{action}, 10%",
            api,
            (f"POST documents/{action}", {"source": "inbox"}),
        )
    yield "POST documents/retry, of none", api, ("POST documents/retry", {"status": "cancelled"})
    yield from scratch_requests(api, scale)


def scratch_requests(api: Caller, scale: int) -> Iterator[tuple[str, Caller, Request]]:
    source, submit = "sources/scratch", "POST sources/scratch/documents"
    yield "POST sources", api, ("POST sources", {"code": "scratch"})
    yield "PATCH sources/{code}", api, (f"PATCH {source}", {"name": "Scratch"})
    folder = {"kind": "folder", "options": {"path": str(api.folder)}}
    yield "PUT sources/{code}/sync", api, (f"PUT {source}/sync", folder)
    yield "GET sources/{code}/sync", api, (f"GET {source}/sync",)
    yield "POST sources/{code}/sync/run", api, (f"POST {source}/sync/run",)
    yield "DELETE sources/{code}/sync", api, (f"DELETE {source}/sync",)

    name, text = "POST sources/{code}/documents", item()
    yield name, api, (submit, text)
    yield f"{name}, unchanged", api, (submit, text)
    yield f"{name} × 100 texts", api, (submit, [item() for _ in range(100 * scale)])
    form = encode_multipart(BOUNDARY, {"file": ContentFile(chance.randbytes(scale << 20), "a.pdf")})
    yield f"{name} × a file of 1 MB", api, (submit, form, MULTIPART_CONTENT)
    yield "PUT sources/{code}/schema × 100 documents", api, (f"PUT {source}/schema", FIELDS)

    document = f"documents/{api(submit, item())['id']}"
    yield "GET documents/{id}, last in line", api, (f"GET {document}",)
    yield "POST documents/{id}/replace", api, (f"POST {document}/replace", {"text": "New"})
    for action in ("pause", "resume", "cancel", "retry"):
        yield f"POST documents/{{id}}/{action}", api, (f"POST {document}/{action}",)
    api("POST documents/cancel?source=scratch")
    yield "POST documents/{id}/reindex", api, (f"POST {document}/reindex",)
    yield "POST documents/reindex × 100", api, ("POST documents/reindex?source=scratch",)
    yield "DELETE documents/{id}", api, (f"DELETE {document}",)
    everything = {"filter": {"key": "$source", "op": "=", "value": "scratch"}}
    yield "POST documents/delete × 100", api, ("POST documents/delete", everything)
    api(submit, [item() for _ in range(100 * scale)])
    yield "DELETE sources/{code} × 100 documents", api, (f"DELETE {source}",)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=10_000, help="the usual size")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes = {"usual": options.documents, "large": options.documents * 10}
    with harness.site(options.cache, postgres=options.postgres) as home:
        os.environ.update(WEB_CONCURRENCY="1", SLUICE_FOLDER_ROOTS=f"{home}/{{tenant}}")
        os.environ["SLUICE_SETTINGS"] = '{"CATCH_UP_SECONDS": 600}'  # the first round may rebuild
        from django.db import connection

        from sluice.ingestion.api.openapi import description
        from sluice.ingestion.models import Source, Tenant

        if not Tenant.objects.exists():
            fill(sizes)
        for left_over in Source.objects.filter(code="scratch"):
            left_over.delete()
        if connection.vendor == "postgresql":  # as autovacuum would
            connection.cursor().execute("VACUUM ANALYZE")
        seconds: dict[str, tuple[list[float], list[float]]] = {}
        team = {"key": "team", "op": "=", "value": "team-3"}
        with harness.web_server() as address:
            callers = [(Caller(address, s), Caller(address, s, scope_filter=team)) for s in sizes]
            for _ in range(1 + options.rounds):  # the first warms up
                rounds = [requests(*callers[0], 1), requests(*callers[1], 10)]
                for both in zip(*rounds, strict=True):
                    for side, (name, caller, request) in enumerate(both):
                        caller(*request)
                        seconds.setdefault(name, ([], []))[side].append(caller.seconds)

        timed = {" /".join(re.split("[ ,?]", name)[:2]) for name in seconds}
        described = {
            f"{m.upper()} {path}" for path, each in description()["paths"].items() for m in each
        }
        assert described <= timed, f"Not timed: {described - timed}"
        medians = {name: [statistics.median(s[1:]) for s in both] for name, both in seconds.items()}
        harness.print_table(
            ["Request", *(f"{size:,} documents" for size in sizes.values()), "Growth"],
            (
                [f"`{name}`", *map(harness.ms, (a, b)), f"{b / a:.1f}"]
                for name, (a, b) in medians.items()
            ),
        )
        print(f"\n{harness.hardware()}")


if __name__ == "__main__":
    main()
