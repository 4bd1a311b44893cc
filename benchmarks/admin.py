"""Times the admin's pages on a large site, for a superuser and for members."""

from collections.abc import Iterator
from typing import Any

from benchmarks import harness
from benchmarks.dashboard import client_of, measure

ADMIN = "/admin/sluice_ingestion"


def add_history() -> None:
    """An attempt and a passage for every document."""
    from django.db import connection

    from sluice.ingestion.models import Attempt, Passage, Version

    versions = Version._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Attempt._meta.db_table} (document_id, outcome, seconds, error_code,"
            " error_message, traceback, started_at, finished_at)"
            f" SELECT document_id, 'completed', '{{}}', '', '', '', created_at, created_at"
            f" FROM {versions}"
        )
        cursor.execute(
            f"INSERT INTO {Passage._meta.db_table}"
            ' (version_id, ordinal, text, start, "end", headings)'
            f" SELECT id, 0, text, 0, 5, '[]' FROM {versions}"
        )
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")


def pages(slug: str) -> Iterator[tuple[str, str]]:
    from sluice.ingestion.models import Document

    document = Document.objects.filter(tenant__slug=slug).order_by("number")[0]
    yield "Index", ""
    for model in (
        "tenant",
        "source",
        "document",
        "indexingstatus",
        "attempt",
        "version",
        "passage",
    ):
        yield f"List: {model}", f"{model}/"
    for model in ("tally", "activity"):
        yield f"List: {model}", f"{model}/"
    yield "Documents, page 100", "document/?p=100"
    yield "Documents of a tenant", f"document/?tenant={slug}"
    yield "Documents of a source", f"document/?source={document.source_id}"
    yield "Document by external id", f"document/?q={document.external_id}"
    yield "Failed", "indexingstatus/?state=failed"
    yield "Cancelled, of which there are none", "indexingstatus/?state=cancelled"
    yield "Completed, of a tenant", f"indexingstatus/?state=completed&tenant={slug}"
    yield "Failed, of a source", f"indexingstatus/?state=failed&source={document.source_id}"
    yield "Statuses of a source", f"indexingstatus/?source={document.source_id}"
    yield "Passages of a tenant", f"passage/?tenant={slug}"
    yield "Passages of a document", f"passage/?document={document.pk}"
    yield "A document", f"document/{document.pk}/change/"
    yield "A source's deletion, to confirm", f"source/{document.source_id}/delete/"
    yield "A new sync", "sync/add/"


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--tenants", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with harness.site(options.cache, postgres=options.postgres):
        from benchmarks import dashboard_data
        from sluice.ingestion.models import Attempt, Tenant

        if not Tenant.objects.exists():
            dashboard_data.fill(options.documents, options.tenants)
            dashboard_data.keep_busy()
        if not Attempt.objects.exists():
            add_history()
        staff: dict[str, tuple[Any, str]] = {
            "Superuser": (client_of("root", is_superuser=True), "tenant-0"),
            "Member of the largest tenant": (client_of("member", range(1)), "tenant-0"),
            "Member of 100 tenants": (client_of("agency", range(1, 101)), "tenant-7"),
        }
        columns = [
            [(name, client, f"{ADMIN}/{page}") for name, page in pages(slug)]
            for client, slug in staff.values()
        ]
        harness.print_table(
            ["Page", *staff],
            (
                [row[0][0], *(measure(client, url, options.rounds)[0] for _, client, url in row)]
                for row in zip(*columns, strict=True)
            ),
        )
        print(f"\n{harness.hardware()}")


if __name__ == "__main__":
    main()
