"""Pages of statuses, the last updated first. A page costs the same however deep it lies."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet

from sluice.dashboard.addresses import uuids
from sluice.dashboard.pages import moment_in
from sluice.ingestion.models import RUNNING, IndexingStatus, State

PAGE_SIZE = 50
RUNNING_NOW = Q(state__in=RUNNING, lease_until__isnull=False)
# One query each: an index is in order of time within one state only.
WAITING = (Q(state=State.WAITING), Q(state=State.PAUSED), RUNNING_NOW)
FAILED = (Q(state=State.FAILED),)


@dataclass(frozen=True)
class Listing:
    statuses: list[IndexingStatus]
    older: str | None  # the cursor of the next page


def newest(
    statuses: QuerySet[IndexingStatus],
    states: Collection[Q],
    after: str,
    keep: Iterable[UUID] = (),
) -> Listing:
    """The page after a cursor. Those to `keep` stay on it when newer ones would push them off."""
    keys: set[tuple[datetime, UUID]] = set()
    rest = statuses.filter(_past(after)).order_by("-updated_at", "-document_id")
    for state in states:
        keys.update(rest.filter(state).values_list("updated_at", "document_id")[: PAGE_SIZE + 1])
    ordered = sorted(keys, reverse=True)
    older = None
    if len(ordered) > PAGE_SIZE:
        moment, id = ordered[PAGE_SIZE - 1]
        older = f"{moment.isoformat()}_{id}"
    shown = {id for _, id in ordered[:PAGE_SIZE]} | set(keep)
    return Listing(_loaded(statuses.filter(reduce(or_, states), pk__in=shown)), older)


def _loaded(statuses: QuerySet[IndexingStatus]) -> list[IndexingStatus]:
    statuses = (
        statuses.select_related("document", "source__tenant__plan")
        .defer("seconds", "source__fields")
        .defer(*(f"document__{f}" for f in ("metadata", "file_properties", "front_matter")))
    )
    return sorted(statuses, key=lambda status: (status.updated_at, status.pk), reverse=True)


def _past(cursor: str) -> Q:
    time, _, id = cursor.partition("_")
    moment, ids = moment_in(time), uuids([id])
    if not (moment and ids):
        return Q()
    return Q(updated_at__lte=moment) & ~Q(updated_at=moment, document_id__gte=ids[0])
