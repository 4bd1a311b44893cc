"""What a metadata index is asked, and what it answers.

An index stores readings and evaluates the neutral tree. Types, scopes, cursors, spellings and
reading back through the database are the same for every index.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from pyroaring import AbstractBitMap

from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import connection
from sluice.metadata.feed import Head
from sluice.metadata.filters.tree import Node
from sluice.metadata.values.reading import VERSION, Lane


def reading_version() -> str:
    """An index saved under another one is outdated."""
    return f"{VERSION} {settings.TIME_ZONE}"


def site_mark() -> str:
    """Differs by database. Default names hold it, so that no site drops another's indexes."""
    database = [str(connection().settings_dict[key]) for key in ("HOST", "PORT", "NAME")]
    return sha256(str(database).encode()).hexdigest()[:12]


class Place(NamedTuple):
    """Where a document stands in an order."""

    # Its least `lane + term` over ORDER_LANES, or its greatest when descending. None if it has no
    # value, or the order has no key: those come last in either direction.
    value: str | None
    number: int  # breaks ties, in the same direction


class Bucket(NamedTuple):
    lane: Lane  # one of FACET_LANES
    term: str
    documents: int
    example: int  # the lowest number among them

    def rank(self) -> tuple[int, str, str]:
        return -self.documents, self.lane, self.term


@dataclass(frozen=True, kw_only=True)
class Query:
    tree: Node
    limit: int = 0
    order_by: str | None = None
    descending: bool = False
    after: Place | None = None
    facets: Sequence[str] = ()
    facet_limit: int = 0


@dataclass(frozen=True, kw_only=True)
class Found:
    count: int  # exact, and regardless of `after`
    page: Sequence[Place]
    # For each key asked for, its commonest terms; ties in the order of `lane + term`
    facets: Mapping[str, Sequence[Bucket]]


class Extent(NamedTuple):
    documents: int
    least: str
    greatest: str


class KeyUse(NamedTuple):
    documents: int  # with a value of their own, not just a nested one
    lanes: Mapping[Lane, Extent]  # those of ORDER_LANES that are used


class View(ABC):
    """A tenant's documents, with every write that the caller can see."""

    # A row whose `change_number` is higher has to be checked against the filter again.
    # It is -1 if the index is ahead of the caller's snapshot.
    position: int

    @abstractmethod
    def find(self, query: Query) -> Found: ...

    @abstractmethod
    def numbers(self, tree: Node) -> AbstractBitMap: ...

    @abstractmethod
    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        """Every key that the matching documents have, but for the built-in ones."""

    @abstractmethod
    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        """Those of the keys that are not empty in at least one matching document."""


class Index(ABC):
    """Made once in a process, with the `OPTIONS` as keyword arguments. Threads share it."""

    @abstractmethod
    def view(self, tenant: Tenant, head: Head) -> View:
        """Catches up to `head` at least, or raises `Unavailable`."""

    @abstractmethod
    def follow(self, tenant: Tenant, *, by_worker: bool) -> None:
        """The feed has moved. Drops the index of a tenant that has no documents left."""

    def tidy(self, tenant: Tenant) -> None:
        """Called every few minutes, so that a quiet tenant's position is saved before pruning."""
        self.follow(tenant, by_worker=True)

    @abstractmethod
    def rebuild(self, tenant: Tenant) -> None:
        """Reads every document again. The old index answers until the new one is whole."""

    @abstractmethod
    def drop(self, uuid: UUID) -> None:
        """The tenant is gone."""

    @abstractmethod
    def tenants(self) -> Collection[UUID]:
        """Those that have an index."""

    @abstractmethod
    def saved_number(self, tenant: Tenant) -> int:
        """The feed number that is saved, or 0, without loading or catching up."""

    @abstractmethod
    def check(self) -> None:
        """Raises `Unavailable` if the index can't be reached."""
