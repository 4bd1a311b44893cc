"""Times every page and poll of the dashboard on a large site, and counts its queries."""

import statistics
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from benchmarks import harness

QUEUE = "/sources/dashboard"


def client_of(name: str, tenants: range = range(0), **fields: Any) -> Any:
    from django.contrib.auth.models import User
    from django.test import Client

    from sluice.ingestion.models import Member, Tenant

    user, _ = User.objects.get_or_create(username=name, is_staff=True, **fields)
    for tenant in Tenant.objects.filter(slug__in=[f"tenant-{number}" for number in tenants]):
        Member.objects.get_or_create(user=user, tenant=tenant, role="operator")
    client = Client()
    client.force_login(user)
    return client


def pages() -> Iterator[tuple[str, Any, str]]:
    from sluice.ingestion.models import IndexingStatus

    root = client_of("root", is_superuser=True)
    member = client_of("member", range(1))
    agency = client_of("agency", range(1, 101))
    largest = IndexingStatus.objects.filter(tenant__slug="tenant-0").order_by("-position")
    failure, last = largest.filter(state="failed")[0], largest.filter(state="waiting")[0]
    deep = quote(f"{failure.updated_at.isoformat()}_{failure.pk}")

    yield "Failed", root, QUEUE
    yield "Failed, 70% of the way down", root, f"{QUEUE}?after={deep}"
    yield "Failed, the largest tenant", root, f"{QUEUE}?tenant=tenant-0"
    yield "Failed, a small tenant", root, f"{QUEUE}?tenant=tenant-7"
    yield "Failed, a code that every tenant has", root, f"{QUEUE}?source=wiki"
    yield "Failed, the commonest cause", root, f"{QUEUE}?cause=encrypted"
    yield "Failed, the rarest cause", root, f"{QUEUE}?cause=parse_timeout"
    yield (
        "Failed, the largest tenant's rarest",
        root,
        f"{QUEUE}?tenant=tenant-0&cause=parse_timeout",
    )
    yield "Failed, a common name", root, f"{QUEUE}?name=invoice"
    yield "Failed, a name that none has", root, f"{QUEUE}?name=zebra"
    yield "Failed, for a member of the largest", member, QUEUE
    yield "The same, a common name", member, f"{QUEUE}?name=invoice"
    yield "Failed, for a member of 100 tenants", agency, QUEUE
    yield "Waiting", root, f"{QUEUE}?tab=waiting"
    yield "Waiting, for a member of the largest", member, f"{QUEUE}?tab=waiting"
    yield "Waiting, a name that none has", root, f"{QUEUE}?tab=waiting&name=zebra"
    yield "Find by external id", root, f"{QUEUE}/find?q={failure.document.external_id}"
    yield "The same, for a member", member, f"{QUEUE}/find?q={failure.document.external_id}"
    yield "Sources", root, "/sources/"
    yield "The largest source", member, "/sources/manuals"
    yield "The same, failed only", member, "/sources/manuals?state=failed"
    yield "The same, filtered", member, "/sources/manuals?key=year&op=>&value=2020"
    yield "A failed document", member, f"/sources/{failure.source.code}/{failure.pk}"
    yield "The last in the longest line", member, f"/sources/{last.source.code}/{last.pk}"


def measure(client: Any, url: str, rounds: int, **headers: str) -> list[object]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    client.get(url, headers=headers)  # brings the index up to date
    with CaptureQueriesContext(connection) as queries:
        response = client.get(url, headers=headers)
    assert response.status_code in (200, 302), (url, response.status_code)
    assert b'sl-bad" role="alert"' not in response.content, url
    count, seconds = len(queries), []
    for _ in range(rounds):
        started = time.perf_counter()
        client.get(url, headers=headers)
        seconds.append(time.perf_counter() - started)
    return [harness.ms(statistics.median(seconds)), count]


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--tenants", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with harness.site(options.cache, postgres=options.postgres, CATCH_UP_SECONDS=600):
        from benchmarks import dashboard_data
        from sluice.ingestion.models import Tenant

        if not Tenant.objects.exists():
            dashboard_data.fill(options.documents, options.tenants)
        dashboard_data.keep_busy()
        poll = {"X-Sluice-Fetch": "poll"}
        harness.print_table(
            ["Page", "Load", "Queries", "Poll", "Queries"],
            (
                [
                    name,
                    *measure(who, url, options.rounds),
                    *measure(who, url, options.rounds, **poll),
                ]
                for name, who, url in pages()
            ),
        )
        print(f"\n{harness.hardware()}")


if __name__ == "__main__":
    main()
