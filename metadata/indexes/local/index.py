"""The default index. It needs no server, and each host keeps its own."""

import shutil
import time
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from threading import Lock
from uuid import UUID

from sluice.ingestion import signals
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Tenant
from sluice.metadata import feed
from sluice.metadata.feed import Behind, Head
from sluice.metadata.indexes import folders
from sluice.metadata.indexes.base import Index, View
from sluice.metadata.indexes.local import storage
from sluice.metadata.indexes.local.followers import Follower
from sluice.metadata.indexes.local.snapshots import LocalView

FOLLOWER_BYTES = 32 * 1024  # what one takes besides its segments
WORKER_SECONDS = 1
# Before a request's process saves: a burst of writes then costs one save, or a worker's.
PAUSE_SECONDS = 1
# The workers' tidying reaches the folder of one host only.
TIDY_SECONDS = 900


class LocalIndex(Index):
    def __init__(self) -> None:
        # Each with its size when last used, the least recently used first
        self._followers: OrderedDict[UUID, tuple[Follower, int]] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()
        self._tidy_at = time.monotonic() + TIDY_SECONDS

    def view(self, tenant: Tenant, head: Head) -> View:
        follower = self._follower(tenant)
        if not head.documents:
            if follower.folder.exists():  # the last delete was on another host
                self.follow(tenant, by_worker=False)
            return LocalView((), head.position.number)
        try:
            return follower.view(head)
        finally:
            self._keep(follower)

    def follow(self, tenant: Tenant, *, by_worker: bool) -> None:
        if feed.in_transaction():
            return
        follower, head = self._follower(tenant), feed.read_head(tenant)
        if not head.documents:
            follower.save(None)  # which looks again, under the lock
        elif not follower.is_due(head):
            if not follower.folder.exists():
                folders.make(follower.folder)
        elif by_worker:
            with suppress(Behind):  # another is at it, or the next batch goes on
                follower.save(time.monotonic() + WORKER_SECONDS, patience=0)
        else:
            follower.save_in_background(PAUSE_SECONDS)
        self._keep(follower)

    def tidy(self, tenant: Tenant) -> None:
        head = feed.read_head(tenant)
        saved = storage.read_progress(folders.folder_of("documents", tenant.uuid))
        if not head.documents or saved != feed.Progress(head.position):
            with suppress(Behind):
                Follower(tenant).save(time.monotonic() + WORKER_SECONDS, patience=0)

    def rebuild(self, tenant: Tenant) -> None:
        Follower(tenant).rebuild()

    def drop(self, uuid: UUID) -> None:
        with self._lock:
            self._forget(uuid)
        folders.remove(folders.folder_of("documents", uuid))

    def tenants(self) -> Collection[UUID]:
        for draft in folders.root().glob("documents/draft-*"):  # of a rebuild that was killed
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > 24 * 3600:
                    shutil.rmtree(draft)
        return folders.tenants_with("documents")

    def saved_number(self, tenant: Tenant) -> int:
        saved = storage.read_progress(folders.folder_of("documents", tenant.uuid))
        return saved.position.number if saved else 0

    def check(self) -> None:
        try:
            folders.make(folders.root() / "documents")
        except OSError as error:
            raise Unavailable(f"The index folder can't be used: {error.strerror}.") from error

    def _follower(self, tenant: Tenant) -> Follower:
        known = self._followers.get(tenant.uuid)
        return known[0] if known else Follower(tenant)

    def _keep(self, follower: Follower) -> None:
        uuid, size = follower.tenant.uuid, follower.size + FOLLOWER_BYTES
        with self._lock:
            self._forget(uuid)
            self._followers[uuid] = follower, size
            self._bytes += size
            while self._bytes > conf().INDEX_MEMORY_BYTES and len(self._followers) > 1:
                self._forget(next(iter(self._followers)))
        if (now := time.monotonic()) > self._tidy_at:
            self._tidy_at = now + TIDY_SECONDS
            feed.in_background("tidying", lambda: signals.tidying.send_robust(None))

    def _forget(self, uuid: UUID) -> None:
        self._bytes -= self._followers.pop(uuid, (None, 0))[1]
