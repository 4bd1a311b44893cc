"""The index interface, over any engine's store."""

import logging
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db import transaction
from pyroaring import AbstractBitMap

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import database
from sluice.metadata import feed
from sluice.metadata.engines import following
from sluice.metadata.engines.stores import Gone, Store
from sluice.metadata.feed import Behind, Head, Kind, Plan, Position, Progress
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes.base import Found, Index, KeyUse, Query, View
from sluice.metadata.indexes.overlay import overlaid

logger = logging.getLogger("sluice.index")
T = TypeVar("T")

TRUST_SECONDS = 2  # then the engine is asked again, in case it was restored from a snapshot
WORKER_SECONDS = 1
REST_SECONDS = 10  # of a worker, after the engine failed it
MAX_REMEMBERED = 10_000
MAX_KNOWN_KEYS = 100
MAX_OVERLAID = 200  # a transaction that is owed more waits for the committed part


class Seen(NamedTuple):
    copy: str
    position: Position
    until: float
    present: set[tuple[str, Node]]  # keys that are known to have a value, and among which documents


class SharedIndex(Index):
    def __init__(self, store: Store) -> None:
        self.store = store
        self._seen: dict[tuple[UUID, Kind], Seen] = {}
        self._resting_until = 0.0

    def view(self, tenant: Tenant, head: Head) -> View:
        return Renewing(self, tenant, head)

    def follow(self, tenant: Tenant, *, by_worker: bool) -> None:
        if time.monotonic() < self._resting_until:
            return
        try:
            head = feed.read_head(tenant)
            if not head.documents:
                following.drop_if_empty(self.store, tenant)
            elif by_worker and not feed.in_transaction():
                self._push(tenant, head, time.monotonic() + WORKER_SECONDS)
            else:
                self._push_later(tenant)
        except Behind:
            self._push_later(tenant)
        except Unavailable as error:
            logger.warning("The index of %s falls behind for now: %s", tenant, error)
            self._resting_until = time.monotonic() + REST_SECONDS

    def tidy(self, tenant: Tenant) -> None:
        super().tidy(tenant)
        following.drop_abandoned(self.store, tenant.uuid)

    def rebuild(self, tenant: Tenant) -> None:
        if feed.in_transaction():
            raise transaction.TransactionManagementError("An index takes only committed changes.")
        if feed.read_head(tenant).documents:
            following.rebuild(self.store, tenant)
        else:
            following.drop_if_empty(self.store, tenant)

    def drop(self, uuid: UUID) -> None:
        for copy in self.store.copies(self.store.name_of(uuid)):
            self.store.remove(copy)

    def tenants(self) -> Collection[UUID]:
        return self.store.owners(self.store.copies(f"{self.store.prefix}_"))

    def saved_number(self, tenant: Tenant) -> int:
        _, saved = self.store.load(tenant.uuid, "documents") or (None, None)
        return saved.position.number if saved and not saved.owed else 0

    def check(self) -> None:
        self.store.check()

    def reach(self, tenant: Tenant, head: Head, kind: Kind) -> tuple[str | None, Plan]:
        """The copy to ask, if any, and the documents that the caller has to lay over it."""
        if not head.documents:
            return None, Plan(head.position)
        seen = self._seen.get((tenant.uuid, kind))
        if seen and seen.position == head.position and time.monotonic() < seen.until:
            return seen.copy, Plan(seen.position)
        if feed.in_transaction():
            return self._reach_in_transaction(tenant, head, kind)
        try:
            copy, saved = following.catch_up(self.store, tenant, kind, head, feed.deadline())
        except Behind:
            self._push_later(tenant)
            raise
        if copy:
            self._show(tenant, kind, copy, saved)
        return copy, Plan(saved.position)

    def known_present(self, tenant: Tenant, position: Position) -> set[tuple[str, Node]]:
        seen = self._seen.get((tenant.uuid, "documents"))
        is_usable = seen and seen.position == position and len(seen.present) < MAX_KNOWN_KEYS
        return seen.present if seen and is_usable else set()

    def asking(self, tenant: Tenant, kind: Kind, ask: Callable[[], T]) -> T:
        """Asks once more if another host has replaced the copy."""
        try:
            return ask()
        except Gone:
            self._seen.pop((tenant.uuid, kind), None)
            return ask()

    def _reach_in_transaction(
        self, tenant: Tenant, head: Head, kind: Kind
    ) -> tuple[str | None, Plan]:
        copy, saved, due = self._compare(tenant, head, kind)
        if len(due.owed) > MAX_OVERLAID:
            self._push_aside(tenant, kind)
            copy, saved, due = self._compare(tenant, head, kind)
        elif due.owed:
            self._push_later(tenant)
        if copy is None or saved is None or due.rebuild:
            return None, due
        self._show(tenant, kind, copy, saved)
        return copy, due

    def _compare(
        self, tenant: Tenant, head: Head, kind: Kind
    ) -> tuple[str | None, Progress | None, Plan]:
        copy, saved = self.store.load(tenant.uuid, kind) or (None, None)
        if saved and saved.version != self.store.version(kind):
            saved = None
        return copy, saved, feed.plan(tenant, saved, head)

    def _show(self, tenant: Tenant, kind: Kind, copy: str, saved: Progress) -> None:
        self.store.show(copy)
        if len(self._seen) >= MAX_REMEMBERED:
            self._seen.clear()
        if not saved.owed:
            until = time.monotonic() + TRUST_SECONDS
            self._seen[tenant.uuid, kind] = Seen(copy, saved.position, until, set())

    def _push(self, tenant: Tenant, head: Head, until: float | None) -> None:
        for kind in self.store.kinds:
            following.catch_up(self.store, tenant, kind, head, until, wait=until is None)

    def _push_all(self, tenant: Tenant) -> None:
        reached = None
        while (head := feed.read_head(tenant)) != reached and head.documents:
            self._push(tenant, reached := head, None)
        if not head.documents:
            following.drop_if_empty(self.store, tenant)

    def _push_aside(self, tenant: Tenant, kind: Kind) -> None:
        """Waits for another thread, whose connection sees only what is committed."""
        outcome: Future[None] = Future()

        def push() -> None:
            try:
                if (head := feed.read_head(tenant)).documents:
                    following.catch_up(self.store, tenant, kind, head, None)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        feed.in_background(outcome, push)
        try:
            outcome.result(conf().CATCH_UP_SECONDS)
        except TimeoutError:
            raise Behind from None

    def _push_later(self, tenant: Tenant) -> None:
        def push() -> None:
            with suppress(Unavailable):  # logged already, and the next read tries again
                self._push_all(tenant)

        transaction.on_commit(partial(feed.in_background, tenant.uuid, push), database())


class Renewing(View):
    """The published copy, whichever that is when a question comes."""

    def __init__(self, index: SharedIndex, tenant: Tenant, head: Head) -> None:
        self._index, self._tenant = index, tenant
        self._head: Head | None = head
        self._asked_for = head.position
        self._view: View | None = None
        self.position = self._ask(lambda view: view.position)

    def find(self, query: Query) -> Found:
        return self._ask(lambda view: view.find(query))

    def numbers(self, tree: Node) -> AbstractBitMap:
        return self._ask(lambda view: view.numbers(tree))

    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        return self._ask(lambda view: view.keys(tree))

    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        """Nearly every filter asks this, so an answer is kept until the feed moves."""
        known = self._index.known_present(self._tenant, self._asked_for)
        if unknown := [key for key in keys if (key, tree) not in known]:
            found = self._ask(lambda view: view.present(unknown, tree))
            known.update((key, tree) for key in found)
        return [key for key in keys if (key, tree) in known]

    def _ask(self, question: Callable[[View], T]) -> T:
        def ask() -> T:
            view, self._view = self._view or self._open(), None
            answer = question(view)
            self._view = view
            return answer

        return self._index.asking(self._tenant, "documents", ask)

    def _open(self) -> View:
        # A later copy must be as new as `position`, which may have been beyond the first head.
        head, self._head = self._head or feed.read_head(self._tenant), None
        copy, due = self._index.reach(self._tenant, head, "documents")
        view = self._index.store.view(copy, without=due.owed) if copy else None
        if view:
            view.position = due.position.number
        is_whole = not (due.owed or due.ahead)
        return view if view and is_whole else overlaid(view, self._tenant, due)
