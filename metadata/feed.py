"""Follows a tenant's change feed, for any index.

An index saves a `Progress` along with its data. `plan` moves that to the head of the feed and says
which documents the index then owes a fresh reading; `batches` hands those out against a deadline.

What is read `in_transaction()` may be rolled back, so it never goes into a shared index: the owed
documents are laid over the index for that caller alone.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from django.db import connections
from django.db.models import QuerySet
from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Change, Ledger, Tenant
from sluice.ingestion.prepared import prepared
from sluice.ingestion.rows import connection, database

logger = logging.getLogger("sluice.index")
Kind = Literal["documents", "passages"]


class Position(NamedTuple):
    number: int
    token: str


class Head(NamedTuple):
    position: Position
    last_number: int  # no document has a higher one
    documents: int


NO_FEED = Head(Position(0, ""), 0, 0)


@dataclass(frozen=True)
class Progress:
    """The index holds every document as of `position` or later, but for those that it owes."""

    position: Position
    owed: FrozenBitMap = FrozenBitMap()


@dataclass(frozen=True)
class Plan(Progress):
    rebuild: bool = False  # what the index holds is void, and every document is owed
    ahead: bool = False  # the index is sound, but newer than this transaction's snapshot


class Behind(Unavailable):
    code = "index_behind"

    def __init__(self) -> None:
        super().__init__("The index is catching up. Try again shortly.", retry_after=2)


HEAD_FIELDS = ("feed_number", "feed_token", "last_number", "documents")
_head = prepared(lambda tenant: Ledger.objects.filter(pk=tenant).values_list(*HEAD_FIELDS))


def read_head(tenant: Tenant) -> Head:
    for number, token, last, count in _head(tenant.pk):
        return Head(Position(number, token), last, count)
    return NO_FEED


def in_transaction() -> bool:
    db = connection()
    return db.in_atomic_block or not db.get_autocommit()


def plan(tenant: Tenant, saved: Progress | None, head: Head, kind: Kind = "documents") -> Plan:
    """What brings an index from `saved` to `head` or beyond. It costs no query if it is there."""
    if saved and saved.position == head.position:
        return Plan(saved.position, saved.owed)
    if saved and saved.position.number:
        owed, position = BitMap(saved.owed), None
        for number, token, touched in _entries(kind)(tenant.pk, saved.position.number):
            if position is not None and number == position.number + 1:
                owed.update(touched)
            elif position is not None or (number, token) != saved.position:
                break  # pruned, or restored from a backup
            position = Position(number, token)
        else:
            if position is not None:
                return Plan(position, FrozenBitMap(owed))
            newer = saved.position.number > head.position.number
            if newer and in_transaction() and _is_committed(tenant, saved.position):
                return Plan(saved.position, saved.owed, ahead=True)
    return Plan(head.position, FrozenBitMap(range(1, head.last_number + 1)), rebuild=True)


def _is_committed(tenant: Tenant, position: Position) -> bool:
    """Asks on a connection of its own, which has the newest snapshot."""
    db = connection()
    if db.vendor == "sqlite" and db.is_in_memory_db():  # type: ignore[attr-defined]
        return False  # it has no snapshots, and would refuse a second reader
    with closing(connections.create_connection(database())) as fresh:
        return bool(_entry(tenant.pk, *position, db=fresh))


@prepared
def _entry(tenant: int, number: int, token: str) -> QuerySet[Change, Any]:
    return Change.objects.filter(tenant=tenant, number=number, token=token).values_list("pk")


@cache
def _entries(kind: Kind) -> Callable[[int, int], list[Any]]:
    def since(tenant: int, number: int) -> QuerySet[Change, Any]:
        entries = Change.objects.filter(tenant=tenant, number__gte=number)
        return entries.order_by("number").values_list("number", "token", kind)

    return prepared(since)


def deadline() -> float:
    """When a read that starts now stops catching up, on `time.monotonic`."""
    return time.monotonic() + conf().CATCH_UP_SECONDS


def batches(owed: AbstractBitMap, size: int, until: float | None) -> Iterator[list[int]]:
    """The numbers in order. Raises `Behind` when time is up, but always gives the first batch."""
    for start in range(0, len(owed), size):
        if start and until is not None and time.monotonic() > until:
            raise Behind
        yield list(owed[start : start + size])


_running: dict[Hashable, threading.Thread] = {}
_starting = threading.Lock()


def in_background(name: Hashable, work: Callable[[], object]) -> None:
    """Runs `work` in a thread, and so outside any transaction, unless `name` is running already."""

    def run() -> None:
        try:
            work()
        except Exception:
            logger.exception("An index could not catch up in the background")
        finally:
            connections.close_all()
            _running.pop(name, None)

    with _starting:
        if not ((thread := _running.get(name)) and thread.is_alive()):  # a fork ends threads
            _running[name] = thread = threading.Thread(target=run, name="sluice-index", daemon=True)
            thread.start()
