"""Upkeep that can wait some minutes."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, QuerySet

from sluice.ingestion import files, rows, signals
from sluice.ingestion.conf import conf
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import (
    Activity,
    Attempt,
    Change,
    Document,
    Ledger,
    State,
    Tenant,
    Trash,
)
from sluice.ingestion.queue import broker, scheduler
from sluice.ingestion.queue.actions import act_on_numbers
from sluice.ingestion.writing import writing

EVERY_SECONDS = 300
ORPHANS_EVERY_SECONDS = 24 * 3600
PRUNED_AT_ONCE = 2000


def tidy(*, orphans: bool = True) -> None:
    embed_again()
    files.empty_trash(list(Trash.objects.all()))
    prune()
    rest_the_idle()
    if orphans:
        for tenant in Tenant.objects.all():
            files.remove_orphans(tenant)
    signals.tidying.send_robust(None)


def tidy_if_due() -> None:
    embedder = get_embedder()  # a new one needn't wait
    if broker.first_in(EVERY_SECONDS * 0.9, f"tidy:{embedder and embedder.name}"):
        tidy(orphans=broker.first_in(ORPHANS_EVERY_SECONDS, "orphans"))


def embed_again() -> None:
    """Queue the documents whose vectors are not the present embedder's."""
    if (embedder := get_embedder()) is None:
        return
    behind = Ledger.objects.filter(passages__gt=0).exclude(embedder=embedder.name)
    for ledger in behind.select_related("tenant"):
        old = Document.objects.filter(tenant=ledger.tenant, status__state=State.COMPLETED)
        old = old.exclude(published__embedder=embedder.name)
        with suppress(NotFound):
            act_on_numbers(ledger.tenant, "reindex", list(old.values_list("number", flat=True)))
            with writing(ledger.tenant) as write:
                if not old.exists():
                    write.ledger.embedder = embedder.name


def rest_the_idle() -> None:
    """Take off the scheduler's list the tenants whose work was cancelled or deleted."""
    idle = Ledger.objects.filter(active=True).exclude(pk__in=scheduler.with_due_work(rows.now()))
    for tenant_id in idle.values_list("pk", flat=True):
        with suppress(NotFound), writing(tenant_id) as write:
            scheduler.rest_if_idle(write)


def prune() -> None:
    now, kept = rows.now(), conf()
    history_ends = now - timedelta(days=kept.KEEP_ATTEMPTS_DAYS)
    # A failure's history stays for as long as somebody has to look at it.
    _prune(
        Attempt.objects.exclude(document__status__state=State.FAILED), "finished_at", history_ends
    )
    _prune(Activity.objects.all(), "period", history_ends)
    # An index that is up to date finds its place by the newest entry.
    superseded = Change.objects.filter(number__lt=F("tenant__ledger__feed_number"))
    _prune(superseded, "created_at", now - timedelta(days=kept.KEEP_CHANGES_DAYS))


def _prune(candidates: QuerySet[Any], field: str, before: datetime) -> None:
    """Ids grow with time, so this reads from the lowest and stops at the first young rows."""
    last = 0
    while True:
        page = candidates.filter(pk__gt=last).order_by("pk").values_list("pk", field)
        old = [id_ for id_, moment in page[:PRUNED_AT_ONCE] if moment < before]
        if not old:
            return
        with rows.atomic():
            candidates.model.objects.filter(pk__in=old).delete()
        last = old[-1]
