"""Pages of statuses, the last updated first. A page costs the same however deep it lies."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from sluice.dashboard.addresses import uuids
from sluice.dashboard.pages import moment_in
from sluice.ingestion.models import IndexingStatus

PAGE_SIZE = 50
TRIED_FIRST = 1000
ORDER = ("-updated_at", "-document_id")


@dataclass(frozen=True)
class Listing:
    statuses: list[IndexingStatus]
    older: str | None  # the cursor of the next page


def newest(
    statuses: QuerySet[IndexingStatus],
    states: Collection[str],
    after: str,
    keep: Iterable[UUID] = (),
    costly: Q | None = None,
) -> Listing:
    """The page after a cursor, with those to `keep`, which the caller must be allowed to see."""
    keys: set[tuple[datetime, UUID]] = set()
    rest = statuses.filter(_past(after))
    for state in states:  # an index is in order of time within one state only
        keys.update(_first_keys(rest.filter(state=state), costly))
    if after and not keys:  # the last page has been emptied
        return newest(statuses, states, "", keep, costly)
    ordered = sorted(keys, reverse=True)
    older = None
    if len(ordered) > PAGE_SIZE:
        moment, id = ordered[PAGE_SIZE - 1]
        older = f"{moment.isoformat()}_{id}"
    shown = {id for _, id in ordered[:PAGE_SIZE]} | set(keep)
    # Given any other condition, SQLite would walk that index and not look up the ids.
    loaded = _loaded(IndexingStatus.objects.filter(pk__in=shown))
    return Listing([status for status in loaded if status.state in states], older)


def _first_keys(
    statuses: QuerySet[IndexingStatus], costly: Q | None
) -> list[tuple[datetime, UUID]]:
    """A costly condition is tried on the newest few first, which mostly fill the page."""
    if costly is None:
        return list(statuses.order_by(*ORDER).values_list("updated_at", "pk")[: PAGE_SIZE + 1])
    few = statuses.order_by(*ORDER).values("pk")[:TRIED_FIRST]
    keys = _first_keys(IndexingStatus.objects.filter(costly, pk__in=few), None)
    return keys if len(keys) > PAGE_SIZE else _first_keys(statuses.filter(costly), None)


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
