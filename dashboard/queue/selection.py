"""Which part of the queue an address asks for, and how many documents that is."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.lookups import IContains, IRegex, Lookup
from django.http import HttpRequest

from sluice.dashboard.pages import asked
from sluice.ingestion.models import Document, IndexingStatus, Source, State, Tally, Tenant
from sluice.ingestion.staff import Staff

Row = TypeVar("Row", IndexingStatus, Tally)

# Tallies count running documents as waiting.
BACKLOG = (State.WAITING, State.PAUSED)
RARE = 900


@dataclass(frozen=True)
class Counts:
    waiting: int
    causes: Counter[str]

    @property
    def failed(self) -> int:
        return self.causes.total()


@dataclass(frozen=True, kw_only=True)
class Selection:
    staff: Staff
    tab: str = "failed"
    tenant: str = ""
    source: str = ""
    cause: str = ""
    name: str = ""

    @classmethod
    def of(cls, request: HttpRequest, staff: Staff) -> Self:
        waiting = asked(request, "tab") == "waiting"
        return cls(
            staff=staff,
            tab="waiting" if waiting else "failed",
            tenant=asked(request, "tenant"),
            source=asked(request, "source"),
            cause="" if waiting else asked(request, "cause"),
            name=asked(request, "name"),
        )

    @property
    def query(self) -> str:
        """The filters, as in an address. Blank if there are none."""
        names = ("tenant", "source", "cause", "name")
        return urlencode({name: value for name in names if (value := getattr(self, name))})

    @property
    def has_every_tenant(self) -> bool:
        return self.staff.sees_all and not self.tenant

    def tenants(self) -> QuerySet[Tenant]:
        tenants = self.staff.tenants()
        return tenants.filter(slug=self.tenant) if self.tenant else tenants

    def tallies(self) -> QuerySet[Tally]:
        return self._in_sources(Tally.objects.filter(documents__gt=0))

    def statuses(self) -> QuerySet[IndexingStatus]:
        """In any state, and of any name: `named` is the rest of the condition."""
        statuses = self._in_sources(IndexingStatus.objects.all())
        return statuses.filter(error_code=self.cause) if self.cause else statuses

    def counts(self) -> Counts:
        """Of the chosen tenant and source, whatever the cause and the name."""
        tallies = self.tallies().filter(state__in=[State.FAILED, *BACKLOG])
        sums = list(tallies.values_list("state", "error_code").annotate(Sum("documents")))
        return Counts(
            waiting=sum(count for state, _, count in sums if state != State.FAILED),
            causes=Counter({cause: count for state, cause, count in sums if state == State.FAILED}),
        )

    def named(self) -> Q:
        """A rare name is looked up in the index of names, and a common one tested row by row."""
        if not self.name:
            return Q()
        lookup, text = _in_any_case(self.name)
        unfinished = Document.objects.filter(lookup(F("name"), text), pending__isnull=False)
        ids = list(unfinished.values_list("pk", flat=True)[:RARE])
        # Given a join, PostgreSQL would start from every document's name.
        name = Subquery(Document.objects.filter(pk=OuterRef("pk")).values("name"))
        return Q(pk__in=ids) if len(ids) < RARE else Q(lookup(name, text))

    def _in_sources(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        if self.has_every_tenant and not self.source:
            return rows
        # By source even for a whole tenant, since the indexes that are in order of time hold it.
        sources = self.staff.visible(Source.objects.all())
        if self.tenant:
            sources = sources.filter(tenant__slug=self.tenant)
        return rows.filter(source__in=sources.filter(code=self.source) if self.source else sources)


def _in_any_case(text: str) -> tuple["type[Lookup[Any]]", str]:
    """SQLite, and PostgreSQL in the C locale, know the cases of ASCII letters only."""
    cased = {each for each in text if not each.isascii() and each.swapcase() != each}
    if not cased:
        return IContains, text
    either = (f"({each}|{each.swapcase()})" if each in cased else re.escape(each) for each in text)
    return IRegex, "".join(either)
