"""Figures for each tenant, by slug. None of them costs more as the backlog grows."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import Count, OuterRef, Subquery, Sum
from django.utils import timezone

from sluice.ingestion.models import Activity, IndexingStatus, Ledger, State, Tally, Tenant
from sluice.metadata.indexes import get_index


def documents() -> dict[str, Counter[str]]:
    """How many documents are in each state. The three stages count as `running`."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for slug, state, count in Tally.objects.values_list("tenant__slug", "state").annotate(
        Sum("documents")
    ):
        found[slug][state] = count
    leased = IndexingStatus.objects.filter(lease_until__isnull=False)
    for slug, count in leased.values_list("tenant__slug").annotate(Count("pk")):
        running = min(count, found[slug][State.WAITING])  # the two reads are not one snapshot
        found[slug].update({"running": running, State.WAITING.value: -running})
    return found


def failures() -> list[tuple[str, str, int]]:
    """How many documents stand failed, by tenant and cause."""
    failed = Tally.objects.filter(state=State.FAILED)
    return list(failed.values_list("tenant__slug", "error_code").annotate(Sum("documents")))


def oldest_waits() -> dict[str, float]:
    """For how many seconds the document that is next in line has been queued."""
    line = IndexingStatus.objects.filter(
        tenant=OuterRef("pk"), state=State.WAITING, not_before=None
    ).order_by("not_before", "position")
    tenants = Tenant.objects.filter(paused=False).annotate(
        since=Subquery(line.values("queued_at")[:1])
    )
    now = timezone.now()
    return {
        slug: max(0, (now - since).total_seconds()) if since else 0
        for slug, since in tenants.values_list("slug", "since")
    }


def recent_activity() -> list[Activity]:
    """What the workers did in the last period that has ended."""
    ended = timezone.now() - Activity.PERIOD
    rows = Activity.objects.filter(period__lte=ended, period__gt=ended - Activity.PERIOD)
    return list(rows.select_related("tenant"))


def index_lags() -> Iterator[tuple[str, str, int]]:
    """How many entries of the feed each index has yet to save, by tenant and index."""
    from sluice.metadata.indexes.folders import folder_of
    from sluice.metadata.search.local.store import read_manifest

    for ledger in Ledger.objects.filter(documents__gt=0).select_related("tenant"):
        tenant = ledger.tenant
        saved = {"metadata": get_index().saved_number(tenant)}
        # A small tenant has no such index, and neither has one on a search server.
        if manifest := read_manifest(folder_of("passages", tenant.uuid)):
            saved["passages"] = manifest.progress.position.number
        for index, number in saved.items():
            yield tenant.slug, index, max(0, ledger.feed_number - number)
