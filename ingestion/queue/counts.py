"""How long the line is, and where a document stands in it. Neither reads the whole backlog."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Sum

from sluice.ingestion import rows
from sluice.ingestion.models import RUNNING, IndexingStatus, State, Tally, Tenant
from sluice.ingestion.rules import rules
from sluice.ingestion.scopes import Scope
from sluice.ingestion.sources import visible_sources
from sluice.ingestion.tenants import get_tenant

NAMES = ("waiting", "running", "paused", "failed", "cancelled", "completed")
COUNTED_PLACES = 1000
TENANTS_IN_A_QUERY = 200


def counts(tenant: Tenant | str, *, scope: Scope | None = None) -> dict[str, int]:
    tenant = get_tenant(tenant)
    if scope is not None and scope.filter is not None:
        found = _count_inside(tenant, scope)
    else:
        sources = visible_sources(tenant, scope=scope)
        tallies = Tally.objects.filter(source__in=sources)
        found = Counter(dict(tallies.values_list("state").annotate(Sum("documents"))))
        running = IndexingStatus.objects.filter(tenant=tenant, state__in=RUNNING)
        running = running if scope is None else running.filter(source__in=sources)
        found["running"] = min(running.count(), found["waiting"])
        found["waiting"] -= found["running"]
    return {name: int(found[name]) for name in NAMES}


def _count_inside(tenant: Tenant, scope: Scope) -> Counter[str]:
    inside = set(rules().numbers(tenant, scope))
    unfinished = IndexingStatus.objects.filter(
        tenant=tenant, state__in=set(State) - {State.COMPLETED}
    )
    found = Counter(
        "running" if state in RUNNING else state
        for number, state in unfinished.values_list("document__number", "state")
        if number in inside
    )
    found["completed"] = len(inside) - found.total()
    return found


def places(statuses: Iterable[IndexingStatus]) -> dict[UUID, int]:
    """The place of each document that is in line, from 1.

    Past the first 1,000 places, documents ahead that have left the line are still counted.
    """
    waiting = [each for each in statuses if each.state == State.WAITING and not each.not_before]
    last: dict[int, int] = defaultdict(int)
    for status in waiting:
        last[status.tenant_id] = max(last[status.tenant_id], status.position)
    lines = _heads(list(last.items()))
    found = {}
    for status in waiting:
        line = lines[status.tenant_id]
        ahead = bisect_left(line, status.position)
        found[status.pk] = ahead + (status.position - line[-1] if ahead == COUNTED_PLACES else 1)
    return found


def _heads(ends: list[tuple[int, int]]) -> dict[int, list[int]]:
    """For each (tenant, position), the first positions in line before it."""
    # In SQL, since the ORM allows no LIMIT inside a UNION on SQLite
    head = (
        f'SELECT * FROM (SELECT tenant_id, "position" FROM {IndexingStatus._meta.db_table}'
        """ WHERE tenant_id = %s AND state = 'waiting' AND not_before IS NULL AND "position" < %s"""
        f' ORDER BY not_before, "position" LIMIT {COUNTED_PLACES}) AS head'
    )
    lines: dict[int, list[int]] = defaultdict(list)
    for chunk in rows.chunks(ends, TENANTS_IN_A_QUERY):
        with rows.connection().cursor() as cursor:
            cursor.execute(
                " UNION ALL ".join([head] * len(chunk)), [value for end in chunk for value in end]
            )
            for tenant, position in cursor.fetchall():
                lines[tenant].append(position)
    for line in lines.values():
        line.sort()
    return lines
