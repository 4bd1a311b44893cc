"""Throughput and waiting time, as bars for the page to draw."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet, Sum
from django.utils import timezone

from sluice.dashboard.queue.selection import Selection
from sluice.ingestion.models import Activity

PERIODS = 12
HEIGHT = 100


@dataclass
class Period:
    start: datetime
    completed: int = 0
    failed: int = 0
    started: int = 0
    waited: float = 0

    @property
    def wait(self) -> float:
        return self.waited / self.started if self.started else 0


def last_periods(count: int) -> list[datetime]:
    now = timezone.now()
    current = now - (now - now.replace(minute=0, second=0, microsecond=0)) % Activity.PERIOD
    return [current - Activity.PERIOD * back for back in reversed(range(count))]


def activity_of(selection: Selection, periods: list[datetime]) -> QuerySet[Activity]:
    activity = Activity.objects.filter(period__in=periods)
    if selection.has_every_tenant:
        return activity
    return activity.filter(tenant__in=selection.tenants())


def charts(selection: Selection) -> dict[str, object]:
    periods = _periods(selection)
    most = max(period.completed + period.failed for period in periods)
    longest = max(period.wait for period in periods)
    started = sum(period.started for period in periods)
    return {
        "completed": sum(period.completed for period in periods),
        "failed": sum(period.failed for period in periods),
        "started": started,
        "wait": sum(period.waited for period in periods) / (started or 1),
        "most": most,
        "longest": longest,
        "since": periods[0].start,
        "bars": [
            {
                "x": 10 * place,
                "period": period,
                "completed": _height(period.completed, most),
                "failed": _height(period.failed, most),
                "wait": _height(period.wait, longest),
            }
            for place, period in enumerate(periods)
        ],
    }


def _periods(selection: Selection) -> list[Period]:
    starts = last_periods(PERIODS)
    sums = (
        activity_of(selection, starts)
        .values_list("period")
        .annotate(Sum("completed"), Sum("failed"), Sum("started"), Sum("waited"))
    )
    found = {row[0]: Period(*row) for row in sums}
    return [found.get(start) or Period(start) for start in starts]


def _height(value: float, top: float) -> int:
    """Anything above nought stays visible."""
    return max(2, round(HEIGHT * value / top)) if value else 0
