"""Brings a tenant's copy up to date. Any number of hosts may do so at once, without a lock.

That is safe because saved progress only claims what its author has written, and a write never
replaces one with a higher stamp.
"""

import os
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace
from uuid import UUID
from weakref import WeakValueDictionary

from pyroaring import BitMap, FrozenBitMap

from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Document, Tenant
from sluice.metadata.engines.stores import Gone, Saved, Store
from sluice.metadata.feed import Behind, Head, Kind, Progress, plan, read_head

BATCH = {"documents": 1000, "passages": 500}
BUSY_SECONDS = 5
SAVE_SECONDS = 1
ABANDONED_SECONDS = 24 * 3600
_locks: WeakValueDictionary[tuple[int, UUID, Kind], threading.Semaphore] = WeakValueDictionary()


def catch_up(
    store: Store, tenant: Tenant, kind: Kind, head: Head, until: float | None, *, wait: bool = True
) -> tuple[str | None, Saved]:
    """Gives the published copy once it has reached `head`. Call it outside any transaction."""
    # Threads take turns, or a read after a write would repeat what the write has set going.
    lock = _locks.setdefault((os.getpid(), tenant.uuid, kind), threading.Semaphore())
    patience = None if until is None else max(until - time.monotonic(), 0)
    if not lock.acquire(timeout=patience if wait else 0):
        raise Behind
    try:
        return _catch_up(store, tenant, kind, head, until, wait)
    finally:
        lock.release()


def _catch_up(
    store: Store, tenant: Tenant, kind: Kind, head: Head, until: float | None, wait: bool
) -> tuple[str | None, Saved]:
    while True:
        with suppress(Gone):
            copy, saved = store.load(tenant.uuid, kind) or (None, None)
            if not _is_taken(saved):
                if copy and saved and saved.version == store.version(kind):
                    due = plan(tenant, saved, head)
                    if not due.rebuild:
                        if saved.owed or due.position != saved.position:
                            saved = _pay(store, copy, tenant, kind, due, until)
                        if saved.owed:
                            raise Behind
                        return copy, saved
                if copy:
                    store.remove(copy)  # first, since the cluster may have no room for two
                if not (head := read_head(tenant)).documents:
                    return None, Saved(head.position)
                _start_over(store, tenant, head)
                continue
        if not wait or (until is not None and time.monotonic() > until):
            raise Behind
        time.sleep(0.05)


def rebuild(store: Store, tenant: Tenant) -> None:
    """Fills a new copy while the old one answers."""
    leftovers = store.copies(store.name_of(tenant.uuid))
    everything = _everything(tenant, read_head(tenant))
    copy = _create(store, tenant.uuid, everything)
    try:
        for kind in store.kinds:
            _pay(store, copy, tenant, kind, everything, None)
        old, _ = store.load(tenant.uuid, "documents") or (None, None)
        store.publish(tenant.uuid, copy, old)
    except BaseException:
        with suppress(Unavailable):
            store.remove(copy)
        raise
    for leftover in leftovers:
        store.remove(leftover)


def drop_if_empty(store: Store, tenant: Tenant) -> None:
    # Listed first, so that a copy made for a document that comes just now is left alone.
    copies = store.copies(store.name_of(tenant.uuid))
    if not read_head(tenant).documents:
        for copy in copies:
            store.remove(copy)


def drop_abandoned(store: Store, uuid: UUID) -> None:
    """Those whose maker died before it published them. A younger one may still be filling."""
    copies = store.copies(store.name_of(uuid))
    if len(copies) > 1:
        published, _ = store.load(uuid, "documents") or (None, None)
        for copy in copies:
            made = int(copy.rpartition("_")[2][:8], 16)
            if copy != published and time.time() - made > ABANDONED_SECONDS:
                store.remove(copy)


def _start_over(store: Store, tenant: Tenant, head: Head) -> None:
    """Publishes a copy that owes everything, so that any host can go on filling it."""
    copy = _create(store, tenant.uuid, _everything(tenant, head))
    try:
        store.publish(tenant.uuid, copy, None)
    except Gone:
        store.remove(copy)
        raise


def _create(store: Store, uuid: UUID, progress: Progress) -> str:
    copy = f"{store.name_of(uuid)}_{int(time.time()):08x}{secrets.token_hex(4)}"
    store.create(copy)
    for kind in store.kinds:
        store.save(copy, kind, Saved(progress.position, progress.owed, store.version(kind)))
    return copy


def _everything(tenant: Tenant, head: Head) -> Progress:
    numbers = Document.objects.filter(tenant=tenant).values_list("number", flat=True)
    return Progress(head.position, FrozenBitMap(numbers.iterator(100_000)))


def _pay(
    store: Store, copy: str, tenant: Tenant, kind: Kind, due: Progress, until: float | None
) -> Saved:
    """Writes what is owed until time is up, but one batch at least."""
    owed, size = BitMap(due.owed), BATCH[kind]
    saved = Saved(due.position, due.owed, store.version(kind))

    def save_busy() -> float:
        busy_until = time.time() + BUSY_SECONDS
        store.save(copy, kind, replace(saved, owed=FrozenBitMap(owed), busy_until=busy_until))
        return time.monotonic()

    saved_at = save_busy() if len(owed) > size else time.monotonic()
    batches = (
        list(due.owed[start : start + size])
        for start in range(0, len(due.owed), size)
        if not start or until is None or time.monotonic() < until
    )
    for batch in store.write(copy, kind, tenant, batches, due.position.number):
        owed -= BitMap(batch)
        if owed and time.monotonic() > saved_at + SAVE_SECONDS:
            saved_at = save_busy()
    saved = replace(saved, owed=FrozenBitMap(owed))
    store.save(copy, kind, saved)
    return saved


def _is_taken(saved: Saved | None) -> bool:
    # A clock that runs far ahead on another host must not hold this one up.
    return saved is not None and 0 < saved.busy_until - time.time() <= 2 * BUSY_SECONDS
