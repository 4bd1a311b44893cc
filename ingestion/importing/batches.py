"""Submits an import's items a batch at a time."""

from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from django.core.files.base import ContentFile

from sluice.ingestion.conf import MB, conf
from sluice.ingestion.errors import BacklogFull, SluiceError, TooLarge
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.models import Source, Tenant
from sluice.ingestion.plans import plan_of
from sluice.ingestion.submission import Item, submit_many
from sluice.ingestion.writing import in_bulk

BATCH_ITEMS = 1000
BATCH_BYTES = 4 * MB
# Storing a file takes as long as this much text.
FILE_COST = 16_000


class Placed(NamedTuple):
    place: str  # the row or the file, for messages
    item: Item


def content_of(file: IO[bytes], path: str) -> "ContentFile[bytes]":
    """Reads the file once, so that what is hashed is what is stored even if it changes."""
    limit = conf().MAX_FILE_BYTES
    with file:
        if file.seek(0, 2) > limit:
            raise TooLarge(f"It is over the limit of {limit:,} bytes.")
        file.seek(0)
        return ContentFile(file.read(), name=path.rpartition("/")[2])


def batch_limit(tenant: Tenant) -> int:
    plan = plan_of(tenant)
    return min(filter(None, [BATCH_ITEMS, plan.max_batch, plan.max_backlog]))


def weight_of(item: Item) -> int:
    content = item.file.size + FILE_COST if isinstance(item.file, ContentFile) else 0
    return content + len(item.text or "")


def submit_all(source: Source, items: Iterable[Placed], report: Report) -> None:
    with in_bulk(source.tenant):
        for batch in _batches(items, batch_limit(source.tenant)):
            while batch := _submit(source, batch, report):
                report.hold()


def _batches(items: Iterable[Placed], limit: int) -> Iterator[list[Placed]]:
    batch: list[Placed] = []
    weight = 0
    for placed in items:
        batch.append(placed)
        weight += weight_of(placed.item)
        if len(batch) == limit or weight >= BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _submit(source: Source, batch: list[Placed], report: Report) -> list[Placed]:
    """Returns what the tenant's backlog has no room for yet."""
    try:
        results = submit_many(source.tenant, source, [item for _, item in batch], partial=True)
    except BacklogFull:
        return batch
    held = []
    for placed, result in zip(batch, results, strict=True):
        if isinstance(result, BacklogFull):
            held.append(placed)
        elif isinstance(result, SluiceError):
            report.refuse(placed.place, result.message)
        else:
            report.accept(str(result.outcome))
    return held
