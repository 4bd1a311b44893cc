"""Fills the tables as a busy site would have, far faster than the pipeline could."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from sluice.ingestion.models import (
    Activity,
    Document,
    IndexingStatus,
    Ledger,
    Source,
    Tally,
    Tenant,
    Version,
)

CODES = ("manuals", "invoices", "wiki")
CAUSES = {
    "encrypted": 500,
    "corrupt": 300,
    "no_text": 150,
    "unsupported": 49.9,
    "parse_timeout": 0.1,
}
WORDS = [
    "annual",
    "report",
    "invoice",
    "contract",
    "manual",
    "policy",
    "notes",
    "draft",
    "budget",
    "review",
]
# The first tenant has this share of the documents. They are also the oldest, so that a page of
# its failures lies behind everyone else's.
LARGEST = 0.3
BATCH = 20_000


def fill(documents: int, tenants: int) -> None:
    """A tenth of the documents are failed, a tenth waiting, one in a thousand paused."""
    chance = random.Random(1)
    now = timezone.now()
    owners = Tenant.objects.bulk_create(Tenant(slug=f"tenant-{n}") for n in range(tenants))
    sources = Source.objects.bulk_create(Source(tenant=t, code=c) for t in owners for c in CODES)
    numbers: Counter[int] = Counter()
    tallies: Counter[tuple[Source, str, str]] = Counter()
    for start in range(0, documents, BATCH):
        rows: dict[type[Model], list[dict[str, Any]]] = {
            Document: [],
            Version: [],
            IndexingStatus: [],
        }
        for n in range(start, min(start + BATCH, documents)):
            owner = 0 if n < documents * LARGEST else chance.randrange(tenants)
            source = sources[owner * len(CODES) + chance.choice([0, 0, 0, 1, 2])]
            state = {0: "failed", 1: "waiting"}.get(
                n % 10, "paused" if n % 1000 == 2 else "completed"
            )
            cause = chance.choices([*CAUSES], [*CAUSES.values()])[0] if state == "failed" else ""
            numbers[source.tenant_id] += 1
            tallies[source, state, cause] += 1
            made = now - timedelta(seconds=documents - n)
            records = _records(chance, source, numbers[source.tenant_id], made, state, cause)
            for table, record in zip(rows.values(), records, strict=True):
                table.append(record)
        with transaction.atomic():
            for model, table in rows.items():
                _insert(model, table)
    Tally.objects.bulk_create(
        Tally(tenant_id=s.tenant_id, source=s, state=state, error_code=cause, documents=count)
        for (s, state, cause), count in tallies.items()
    )
    Ledger.objects.bulk_create(
        Ledger(tenant_id=pk, last_number=count, last_position=count, documents=count)
        for pk, count in numbers.items()
    )
    keep_busy()
    if connection.vendor == "postgresql":  # as autovacuum would; nothing analyses SQLite
        connection.cursor().execute("VACUUM ANALYZE")


def keep_busy() -> None:
    """Every tenant has been worked for in every period of the last day."""
    now = timezone.now()
    current = now.replace(minute=now.minute // 5 * 5, second=0, microsecond=0)
    figures = {"started": 20, "completed": 18, "failed": 2, "waited": 90, "worked": 0.5}
    tenants = list(Tenant.objects.values_list("pk", flat=True))
    periods = {current - back * Activity.PERIOD for back in range(24 * 12)}
    periods -= set(Activity.objects.values_list("period", flat=True).distinct())
    Activity.objects.bulk_create(
        (
            Activity(tenant_id=pk, period=period, **figures)
            for period in sorted(periods)
            for pk in tenants
        ),
        batch_size=BATCH,
    )


def _records(
    chance: random.Random, source: Source, number: int, made: datetime, state: str, cause: str
) -> tuple[dict[str, Any], ...]:
    id, version = (
        UUID(int=int(made.timestamp() * 1000) << 80 | chance.getrandbits(80)).hex for _ in "ab"
    )
    at = connection.ops.adapt_datetimefield_value(made)
    name = f"{' '.join(chance.sample(WORDS, 3))} {number}.pdf"
    metadata = {"year": chance.randint(2000, 2025), "team": chance.choice(WORDS), "ref": id[-12:]}
    owned = {"tenant_id": source.tenant_id, "source_id": source.pk}
    content = {"content_hash": version * 2, "size": 5, "created_at": at}
    return (
        {"id": id, "number": number, "name": name, "external_id": f"ref-{id}", **owned, **content}
        | {"metadata": json.dumps(metadata), "updated_at": at, "seen_at": at}
        | {"published_id": version if state == "completed" else None}
        | {"pending_id": None if state == "completed" else version},
        {"id": version, "document_id": id, "file_name": name, "text": "Text.", **content}
        | {"chunk_size": 1000, "chunk_overlap": 0},
        {"document_id": id, "state": state, "position": number, "attempts": int(bool(cause))}
        | {"error_code": cause, "error_message": cause and "The file cannot be read. " * 4}
        | {"queued_at": at, "updated_at": at, **owned},
    )


def _insert(model: type[Model], rows: Sequence[dict[str, Any]]) -> None:
    defaults = {
        field.column: field.get_db_prep_save(field.get_default(), connection)
        for field in model._meta.concrete_fields
        if field.column not in rows[0]
    }
    table = model._meta.db_table
    columns = [connection.ops.quote_name(column) for column in [*rows[0], *defaults]]
    values = [[*row.values(), *defaults.values()] for row in rows]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(columns))
            cursor.executemany(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", values
            )
