"""Every change to a tenant's documents is made inside `writing`."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from threading import local
from uuid import UUID

from django.db import OperationalError, transaction
from django.db.models import QuerySet

from sluice.ingestion import rows, signals
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import NotFound, Unavailable
from sluice.ingestion.models import Change, Document, Ledger, Plan, Tally, Tenant
from sluice.ingestion.plans import plan_of
from sluice.ingestion.prepared import prepared

_LEDGER_FIELDS = [field.attname for field in Ledger._meta.concrete_fields if not field.primary_key]
_GAVE_WAY = ("55P03", "40P01")  # a lock's time-out, and a deadlock


class Busy(Unavailable):
    """Somebody's transaction holds the tenant for longer than a worker will wait."""


class Write:
    """An open transaction. The ledger, the tallies and the feed are saved when it ends."""

    def __init__(self, ledger: Ledger, inline: bool) -> None:
        self.ledger = ledger
        self.inline = inline
        self.tenant = ledger.tenant
        self.now = rows.now()
        self.tallies: Counter[tuple[int, str, str]] = Counter()  # by source, state and error code
        self.queued: list[UUID] = []
        self.woken = False
        self._documents: set[int] = set()
        self._passages: set[int] = set()
        self._before = [getattr(ledger, name) for name in _LEDGER_FIELDS]

    @cached_property
    def plan(self) -> Plan:
        return plan_of(self.tenant)

    def note(self, documents: Iterable[Document], *, passages: bool = False) -> None:
        """Name documents in the feed. The caller saves their `change_number`, or deletes them."""
        for document in documents:
            document.change_number = self.ledger.feed_number + 1
            self._documents.add(document.number)
            if passages:
                self._passages.add(document.number)

    def touch(self, documents: Sequence[Document], *fields: str) -> None:
        """Save these fields of the documents, and have the indexes read them again."""
        self.note(documents)
        rows.update(documents, [*fields, "change_number"])

    def touch_numbers(self, numbers: Iterable[int]) -> None:
        """Have the indexes read these documents again, though their rows have not changed."""
        self._documents.update(numbers)

    def wake(self) -> None:
        """The tenant has work: it gets a turn after the commit."""
        self.woken = self.ledger.active = True
        if self.ledger.queue != self.plan.queue:
            self.ledger.queue = self.plan.queue
            self.ledger.used = self.ledger.reached = 0

    def after(self, callback: Callable[[], object]) -> None:
        """Call this after the commit. If it raises, that is only logged."""
        transaction.on_commit(callback, using=rows.database(), robust=True)

    def _save(self) -> bool:
        """Returns whether the feed has moved."""
        ledger = self.ledger
        for (source, state, code), change in self.tallies.items():
            if change:
                key = {"source_id": source, "state": state, "error_code": code}
                rows.add(
                    Tally(tenant_id=ledger.pk, documents=change, **key), list(key), ["documents"]
                )
        if self._documents:
            ledger.feed_number += 1
            ledger.feed_token = secrets.token_hex(8)
            entry = Change(
                tenant=self.tenant,
                number=ledger.feed_number,
                token=ledger.feed_token,
                documents=sorted(self._documents),
                passages=sorted(self._passages),
                created_at=self.now,
            )
            rows.insert([entry])
        before = zip(_LEDGER_FIELDS, self._before, strict=True)
        if changed := [name for name, value in before if getattr(ledger, name) != value]:
            rows.update([ledger], changed)
        return bool(self._documents)


class _Open(local):
    def __init__(self) -> None:
        self.writes: dict[int, Write] = {}
        self.in_bulk = False


_open = _Open()


@contextmanager
def writing(
    tenant: Tenant | int, *, inline: bool | None = None, patience: float | None = None
) -> Iterator[Write]:
    """A transaction under the tenant's lock.

    With `inline`, what it queues is processed before this returns. A worker gives the seconds of
    its `patience`, after which `Busy` is raised.
    """
    tenant_id = tenant if isinstance(tenant, int) else tenant.pk
    if outer := _open.writes.get(tenant_id):
        with transaction.atomic(rows.database(), savepoint=False):
            yield outer
        return
    inline = conf().INLINE if inline is None else inline
    with _giving_way(), rows.atomic():
        write = _open.writes[tenant_id] = Write(_lock(tenant_id, patience), inline)
        try:
            yield write
        finally:
            del _open.writes[tenant_id]
        if write.woken and not inline:
            write.after(lambda: _wake(write))
        by_worker = patience is not None
        if write._save() and (by_worker or not _open.in_bulk):
            _announce(write.tenant, by_worker=by_worker)
    if inline and write.queued:
        from sluice.ingestion.queue.inline import process_now

        process_now(write.tenant, write.queued)


@contextmanager
def in_bulk(tenant: Tenant) -> Iterator[None]:
    """Tell the indexes once, at the end, or they would build in this process all the while."""
    before, _open.in_bulk = _open.in_bulk, True
    try:
        yield
    finally:
        _open.in_bulk = before
    _announce(tenant, by_worker=False)


def _announce(tenant: Tenant, *, by_worker: bool) -> None:
    transaction.on_commit(
        lambda: signals.feed_moved.send_robust(Tenant, tenant=tenant, by_worker=by_worker),
        using=rows.database(),
        robust=True,
    )


def _wake(write: Write) -> None:
    from sluice.ingestion.queue import broker

    if not write.tenant.paused:
        broker.wake(write.tenant.pk, write.ledger.queue)


def _lock(tenant_id: int, patience: float | None) -> Ledger:
    db = rows.connection()
    if patience is not None and db.vendor == "postgresql" and not db.savepoint_ids:
        with db.cursor() as cursor:
            # The second frees the tenant if this worker freezes while it has the lock.
            cursor.execute(
                "SELECT set_config('lock_timeout', %s, true),"
                " set_config('idle_in_transaction_session_timeout', '60s', true)",
                [f"{patience * 1000:.0f}ms"],
            )
    if not (found := _locked_ledger(tenant_id)):
        if not _locked_tenant(tenant_id):
            raise NotFound("There is no such tenant.")
        rows.insert([Ledger(tenant_id=tenant_id)], "ON CONFLICT DO NOTHING")
        found = _locked_ledger(tenant_id)
    return found[0]


@prepared
def _locked_ledger(id_: int) -> QuerySet[Ledger]:
    return (
        Ledger.objects.select_related("tenant__plan").select_for_update(of=["self"]).filter(pk=id_)
    )


@prepared
def _locked_tenant(id_: int) -> QuerySet[Tenant]:
    return Tenant.objects.select_for_update(no_key=True).filter(pk=id_)


@contextmanager
def _giving_way() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        code = getattr(error.__cause__, "sqlstate", None) or getattr(error.__cause__, "pgcode", "")
        if code in _GAVE_WAY or "database is locked" in str(error):
            raise Busy("The database is busy. Try again shortly.", retry_after=1) from error
        raise
