"""The panel of tenants: the paused, and those with the longest backlogs."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import OuterRef, Subquery, Sum
from django.utils import timezone

from sluice.dashboard.queue.charts import activity_of, last_periods
from sluice.dashboard.queue.selection import BACKLOG, Selection
from sluice.ingestion.models import IndexingStatus, State, Tally, Tenant

SHOWN = 8
SHOWN_PAUSED = 20
LATELY = 3  # periods


@dataclass(frozen=True)
class Standing:
    tenant: Tenant
    backlog: int
    oldest_wait: float | None
    share: int  # per cent, of the time spent on the tenants that the user sees
    may_act: bool


def panel(selection: Selection) -> dict[str, object]:
    now = timezone.now()
    everyone = Selection(staff=selection.staff)
    backlogs = dict(
        selection.staff.visible(Tally.objects.filter(state__in=BACKLOG, documents__gt=0))
        .values_list("tenant")
        .annotate(Sum("documents"))
    )
    # Added up here: to group by tenant, SQLite would read the activity of all time.
    worked: dict[int, float] = defaultdict(float)
    for pk, seconds in activity_of(everyone, last_periods(LATELY)).values_list("tenant", "worked"):
        worked[pk] += seconds
    is_paused = dict(selection.tenants().order_by("slug").values_list("pk", "paused"))
    ranked = sorted(is_paused, key=lambda pk: (-backlogs.get(pk, 0), -worked.get(pk, 0)))
    shown = ranked[:SHOWN] + [pk for pk in ranked[SHOWN:] if is_paused[pk]][:SHOWN_PAUSED]

    line = IndexingStatus.objects.filter(
        tenant=OuterRef("pk"), state=State.WAITING, not_before=None
    )
    first = Subquery(line.order_by("not_before", "position").values("queued_at")[:1])
    tenants = Tenant.objects.filter(pk__in=shown).annotate(since=first)
    all_work = sum(worked.values()) or 1
    return {
        "others": len(ranked) - len(shown),
        "standings": [
            Standing(
                tenant=tenant,
                backlog=backlogs.get(tenant.pk, 0),
                oldest_wait=(now - tenant.since).total_seconds() if tenant.since else None,
                share=round(100 * worked.get(tenant.pk, 0) / all_work),
                may_act=selection.staff.may_act(tenant),
            )
            for tenant in sorted(tenants, key=lambda tenant: shown.index(tenant.pk))
        ],
    }
