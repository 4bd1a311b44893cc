"""Keeps one tenant's snapshot up with its feed, in this process and on disk."""

import logging
import math
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import connection
from sluice.metadata import feed
from sluice.metadata.feed import Behind, Head, Progress
from sluice.metadata.indexes import folders
from sluice.metadata.indexes.local import storage
from sluice.metadata.indexes.local.building import LARGEST, compact
from sluice.metadata.indexes.local.snapshots import BATCH, LAZILY, LocalView, Snapshot

logger = logging.getLogger("sluice.index")
# Each process reads this many changed documents for itself, before one of them saves.
TAIL = 1000
STEP_SECONDS = 1


class Held(NamedTuple):
    stamp: storage.Stamp  # of the manifest that the snapshot grew from
    snapshot: Snapshot | None


class Follower:
    """Threads may race here: each stores a snapshot that is right for its own position."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.folder = folders.folder_of("documents", tenant.uuid)
        self._held = Held(None, None)
        # Made in a transaction. It is void once its position has been rolled back.
        self._tentative: Snapshot | None = None
        self._noted: tuple[storage.Stamp, Progress | None] = None, None
        self._start_at = 0.0

    @property
    def size(self) -> int:
        return max(each.size if each else 0 for each in (self._held.snapshot, self._tentative))

    def view(self, head: Head) -> LocalView:
        held = self._refresh()
        if held.snapshot and held.snapshot.position == head.position and not held.snapshot.owed:
            return LocalView(held.snapshot.parts, head.position.number)
        try:
            if feed.in_transaction():
                return self._view_in_transaction(held.snapshot, head)
            snapshot = self._catch_up(head)
        except Behind:
            self.save_in_background()
            raise
        return LocalView(snapshot.parts, snapshot.position.number)

    def is_due(self, head: Head) -> bool:
        """Whether enough has changed to save. Only the new entries of the feed are read."""
        stamp, noted = self._noted
        if stamp != (now := storage.stamp(self.folder)):
            noted = storage.read_progress(self.folder)
        noted = feed.plan(self.tenant, noted, head)
        self._noted = now, noted
        return len(noted.owed) >= TAIL

    def save(self, until: float | None, *, patience: float | None = None) -> Snapshot:
        """Catches up on disk. If time runs out, what is done is kept and `Behind` is raised.

        So it is if another has the lock for longer than the seconds of `patience`.
        """
        with folders.locked(self.folder, None if patience is None else time.monotonic() + patience):
            old = self._refresh(locked=True).snapshot
            head = feed.read_head(self.tenant)
            snapshot = Snapshot.planned(old, feed.plan(self.tenant, old, head))
            if not head.documents:
                shutil.rmtree(self.folder, ignore_errors=True)
                self._held = Held(None, None)
                return Snapshot(head.position)
            try:
                for numbers in feed.batches(snapshot.owed, BATCH, until):
                    snapshot = _spilled(snapshot.paid(self.tenant, numbers), self.folder)
                snapshot = replace(snapshot, parts=compact(snapshot.parts, 2))
            finally:
                if snapshot.unsaved or snapshot != old:
                    snapshot = storage.save(self.folder, snapshot)
                    self._held = Held(storage.stamp(self.folder), snapshot)
            return snapshot

    def save_in_background(self, pause: float = 0) -> None:
        """With a `pause`, only once the writes have stopped for that long.

        A busy thread would hold the interpreter while a writer holds the database.
        """
        self._start_at = time.monotonic() + pause

        def work() -> None:
            due = not pause
            while True:
                while (left := self._start_at - time.monotonic()) > 0:
                    time.sleep(left)
                if not (due or self.is_due(feed.read_head(self.tenant))):
                    return
                with suppress(Behind):  # in steps, so that little is lost if the process ends
                    self.save(time.monotonic() + STEP_SECONDS)
                    due = False

        feed.in_background(self.folder, work)

    def rebuild(self) -> None:
        """Builds beside the index, without its lock."""
        head = feed.read_head(self.tenant)
        snapshot = Snapshot.planned(None, feed.plan(self.tenant, None, head))
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="draft-", dir=self.folder.parent) as name:
            draft = Path(name)
            for _ in range(2):  # the second time, for what was written during the first
                for numbers in feed.batches(snapshot.owed, BATCH, None):
                    snapshot = _spilled(snapshot.paid(self.tenant, numbers), draft)
                parts = compact(snapshot.parts, math.inf)
                snapshot = replace(snapshot, parts=[storage.write_part(draft, p) for p in parts])
                plan = feed.plan(self.tenant, snapshot, feed.read_head(self.tenant))
                snapshot = Snapshot.planned(snapshot, plan)
            with folders.locked(self.folder):
                for path in draft.iterdir():
                    path.rename(self.folder / path.name)
                storage.save(self.folder, snapshot)
        self.save(None)

    def _refresh(self, locked: bool = False) -> Held:
        held, stamp = self._held, storage.stamp(self.folder)
        known = held.snapshot.parts if held.snapshot else ()
        sound = held.snapshot is not None or not locked
        if stamp != held.stamp or not sound or not storage.is_intact(self.folder, known):
            held = Held(stamp, storage.load(self.folder, known))
            if not held.snapshot and stamp != (newer := storage.stamp(self.folder)):
                held = Held(newer, storage.load(self.folder, known))  # a save took files away
            self._held, self._tentative = held, None
        return held

    def _catch_up(self, head: Head) -> Snapshot:
        until = feed.deadline()
        while True:
            stamp, old = self._refresh()
            plan = feed.plan(self.tenant, old, head)
            if not plan.rebuild and len(plan.owed) <= TAIL:
                break
            if old and not (plan.rebuild or old.owed) and old.position >= head.position:
                return old  # the rest was written after this read began
            try:
                return self.save(until, patience=0.05)
            except Behind:
                if time.monotonic() >= until:
                    raise
            except OSError as error:
                logger.error("The index folder can't be written, so memory is used: %s", error)
                break
        snapshot = Snapshot.planned(old, plan)
        try:
            for numbers in feed.batches(plan.owed, BATCH, until):
                snapshot = snapshot.paid(self.tenant, numbers)
        finally:
            self._held = Held(stamp, snapshot)
        if snapshot.unsaved > 2 * TAIL:
            self.save_in_background()
        return snapshot

    def _view_in_transaction(self, shared: Snapshot | None, head: Head) -> LocalView:
        old = self._tentative
        if (
            not old
            or old.position > head.position
            or (plan := feed.plan(self.tenant, old, head)).rebuild
        ):
            old, plan = shared, feed.plan(self.tenant, shared, head)
        snapshot = Snapshot.planned(old, plan)
        due = plan.rebuild or snapshot.unsaved + len(plan.owed) > TAIL
        if due and connection().in_atomic_block:  # with autocommit off, there is no such hook
            connection().on_commit(self._save_after_commit)
        try:
            for numbers in feed.batches(plan.owed, BATCH, feed.deadline()):
                snapshot = snapshot.paid(self.tenant, numbers)
        finally:
            self._tentative = snapshot
        return LocalView(snapshot.parts, -1 if plan.ahead else snapshot.position.number)

    def _save_after_commit(self) -> None:
        if not feed.in_transaction():  # a host's test may run this without having committed
            self.save_in_background()


def _spilled(snapshot: Snapshot, folder: Path) -> Snapshot:
    """With saved parts merged too, and those that will not be merged again out of memory."""
    parts = [
        storage.write_part(folder, part) if part.weight >= LARGEST / 2 else part
        for part in compact(snapshot.parts, LAZILY)
    ]
    return replace(snapshot, parts=parts)
