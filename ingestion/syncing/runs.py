"""A run lists, fetches what has changed, and then deletes what is gone, in steps that can resume.

A step first does its work and then records it, so a crash repeats at most one step.
"""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.db.models import Q

from sluice.ingestion.cleaning import clean
from sluice.ingestion.conf import conf
from sluice.ingestion.documents import delete_many
from sluice.ingestion.errors import BacklogFull, ProcessingError, SluiceError
from sluice.ingestion.importing.batches import BATCH_BYTES, batch_limit, weight_of
from sluice.ingestion.intake import CURABLE
from sluice.ingestion.models import Document, State, Sync, SyncItem
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID
from sluice.ingestion.submission import Item, submit_many
from sluice.ingestion.syncing.connectors import Connector, Listed, connector_class
from sluice.ingestion.writing import Busy, writing

STEP_ITEMS = 200
PATIENCE_SECONDS = 2
KEPT_PROBLEMS = 100
# Once this many items in a row have been given up, it is the service that is down.
GIVEN_UP = 3
LONGEST_WAIT = timedelta(days=1)
RECORDED = (
    *("run", "phase", "cursor", "tries", "counts", "problems", "gap", "error_code"),
    *("error_message", "started_at", "finished_at", "succeeded_at", "due_at", "again"),
)

logger = logging.getLogger("sluice.sync")


class Superseded(Exception):
    """The lease has passed to another worker, or the sync was changed or removed."""


def advance(sync: Sync, deadline: float) -> None:
    """Does one step or more, until `time.monotonic()` passes `deadline`, and sets `due_at`."""
    held = Sync.objects.select_related("source", "tenant").filter(pk=sync.pk, token=sync.token)
    if current := held.first():
        try:
            Run(current, deadline).work()
        except Superseded:
            return
        sync.due_at = current.due_at


class Run:
    def __init__(self, sync: Sync, deadline: float) -> None:
        self.sync, self.deadline = sync, deadline
        self.items = SyncItem.objects.filter(sync=sync)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def work(self) -> None:
        sync = self.sync
        if not sync.phase:
            self._begin()
        try:
            kind = connector_class(sync.source.kind)
            with closing(kind(sync.tenant, sync.options, sync.secret)) as connector:
                self._step(connector)
                while sync.phase and not self.out_of_time:
                    self._step(connector)
        except (Superseded, Busy, DatabaseError):
            raise
        except SluiceError as error:
            self._stumble(error)
        except Exception:
            logger.exception("The sync of %s for %s failed", sync.source, sync.tenant)
            self._end("internal_error", "The connector failed. The cause has been logged.")

    @contextmanager
    def _recording(self) -> Iterator[datetime]:
        """A transaction that saves the run's state, if this worker still has the run."""
        sync = self.sync
        with writing(sync.tenant, patience=PATIENCE_SECONDS) as write:
            held = Sync.objects.filter(pk=sync.pk, token=sync.token, run=sync.run)
            asked = held.select_for_update().values_list("again", "every_minutes").first()
            if asked is None:
                raise Superseded
            sync.again, sync.every_minutes = asked
            sync.due_at = write.now
            yield write.now
            Sync.objects.filter(pk=sync.pk).update(**{f: getattr(sync, f) for f in RECORDED})

    def _begin(self) -> None:
        sync = self.sync
        with self._recording() as now:
            sync.run += 1
            sync.phase, sync.cursor, sync.again, sync.tries = Sync.Phase.LISTING, "null", False, 0
            sync.counts, sync.problems, sync.gap = {}, [], ""
            sync.started_at = now

    def _end(self, code: str = "", message: str = "", wait: timedelta = timedelta()) -> None:
        sync = self.sync
        with self._recording() as now:
            sync.phase, sync.cursor, sync.finished_at = "", "null", now
            sync.error_code, sync.error_message = code, self._told(message)
            if not code:
                sync.succeeded_at = now
            minutes = 0 if sync.again else sync.every_minutes
            sync.due_at = None if minutes is None else now + max(timedelta(minutes=minutes), wait)

    def _stumble(self, error: SluiceError) -> None:
        sync = self.sync
        backoff = conf().BACKOFF_SECONDS * 2 ** min(sync.tries, conf().MAX_TRIES)
        wait = timedelta(seconds=min(error.retry_after or backoff, LONGEST_WAIT.total_seconds()))
        if not _passes(error):
            self._end(error.code, error.message)
        elif sync.tries >= conf().MAX_TRIES + GIVEN_UP:
            self._end(error.code, error.message, wait)
        else:
            with self._recording() as now:
                sync.tries += not isinstance(error, BacklogFull)
                sync.error_code, sync.error_message = error.code, self._told(error.message)
                sync.due_at = now + wait

    def _step(self, connector: Connector) -> None:
        sync = self.sync
        limit = min(STEP_ITEMS, batch_limit(sync.tenant))
        if due := list(self.items.filter(run=sync.run, due=True).order_by("pk")[:limit]):
            self._fetch(connector, due)
        elif sync.phase == Sync.Phase.LISTING:
            self._list(connector)
        elif sync.gap:
            self._end("incomplete", f"{sync.gap} Nothing was deleted.")
        elif unlisted := self._unlisted():
            self._delete(connector, unlisted)
        elif failed := sync.counts.get("failed"):
            first = "{name}: {message}".format(**sync.problems[0])
            self._end("items_failed", f"{failed:,} could not be synced. The first is {first}")
        else:
            self._end()

    def _list(self, connector: Connector) -> None:
        sync = self.sync
        listing = connector.listing(json.loads(sync.cursor))
        found = {clean(listed.external_id): listed for listed in listing.items}
        repeats = self.items.filter(run=sync.run, external_id__in=found)
        for external_id in repeats.values_list("external_id", flat=True):
            del found[external_id]
        stamps = self._stamps(list(found))

        rows = []
        for external_id, listed in found.items():
            if not 0 < len(external_id) <= MAX_EXTERNAL_ID:
                self._fail(listed, f"Its path or id must have 1 to {MAX_EXTERNAL_ID} characters.")
                continue
            unchanged = bool(listed.stamp) and stamps.get(external_id) == listed.stamp
            if listed.fault:
                self._fail(listed, listed.fault)
            elif unchanged:
                self._count("unchanged")
            row = SyncItem(sync=sync, external_id=external_id, run=sync.run)
            row.listed, row.due = json.dumps(vars(listed)), not (listed.fault or unchanged)
            rows.append(row)
        with self._recording():
            SyncItem.objects.bulk_create(
                rows,
                update_conflicts=True,
                unique_fields=["sync", "external_id"],
                update_fields=["listed", "run", "due"],
            )
            sync.cursor, sync.gap = json.dumps(listing.cursor), sync.gap or self._told(listing.gap)
            if listing.cursor is None:
                sync.phase = Sync.Phase.DELETING
            self._recover()

    def _stamps(self, external_ids: Sequence[str]) -> dict[str, str]:
        """Of content that is published, on its way, or has failed for a reason of its own."""
        unlucky = Q(status__tries__gt=0) | Q(status__error_code__in=CURABLE)
        rows = Document.objects.filter(source=self.sync.source, external_id__in=external_ids)
        rows = rows.exclude(unlucky, status__state=State.FAILED)
        return {
            str(external_id): published if pending is None else pending
            for external_id, published, pending in rows.values_list(
                "external_id", "published__stamp", "pending__stamp"
            )
        }

    def _fetch(self, connector: Connector, due: Sequence[SyncItem]) -> None:
        sync = self.sync
        fetched: list[tuple[SyncItem, Item]] = []
        failed: list[tuple[SyncItem, str]] = []
        setback, weight = None, 0
        for row in due:
            try:
                item = _item(connector, _listed(row))
            except SluiceError as error:
                setback = error if _passes(error) else None
                if not setback or (not fetched and sync.tries >= conf().MAX_TRIES):
                    failed.append((row, error.message))
            else:
                fetched.append((row, item))
                weight += weight_of(item)
            if setback or weight >= BATCH_BYTES or self.out_of_time:
                break

        items = [item for _, item in fetched]
        results = submit_many(sync.tenant, sync.source, items, partial=True) if items else []
        done = []
        for (row, _), result in zip(fetched, results, strict=True):
            if isinstance(result, BacklogFull):
                setback = setback or result
            elif isinstance(result, SluiceError):
                failed.append((row, result.message))
            else:
                self._count(str(result.outcome))
                done.append(row.pk)
        for row, message in failed:
            self._fail(_listed(row), message)
            done.append(row.pk)
        with self._recording():
            SyncItem.objects.filter(pk__in=done).update(due=False)
            if fetched:
                self._recover()
        if setback:
            raise setback

    def _unlisted(self) -> list[SyncItem]:
        """While a run deletes, its cursor is the last id that it has asked about."""
        after = json.loads(self.sync.cursor) or ""
        left = self.items.filter(external_id__gt=after, run__lt=self.sync.run)
        return list(left.order_by("external_id")[:STEP_ITEMS])

    def _delete(self, connector: Connector, unlisted: Sequence[SyncItem]) -> None:
        sync = self.sync
        gone: list[str] = []
        setback, last = None, ""
        for row in unlisted:
            try:
                gone += [row.external_id] if connector.is_gone(_listed(row)) else []
                last = row.external_id
            except SluiceError as error:
                setback = error
            if setback or self.out_of_time:
                break
        with self._recording():
            documents = Document.objects.filter(source=sync.source, external_id__in=gone)
            if numbers := list(documents.values_list("number", flat=True)):
                delete_many(sync.tenant, numbers)
                self._count("deleted", len(numbers))
            self.items.filter(external_id__in=gone).delete()
            if last:
                sync.cursor = json.dumps(last)
                self._recover()
        if setback:
            raise setback

    def _recover(self) -> None:
        self.sync.tries, self.sync.error_code, self.sync.error_message = 0, "", ""

    def _count(self, outcome: str, count: int = 1) -> None:
        self.sync.counts[outcome] = self.sync.counts.get(outcome, 0) + count

    def _fail(self, listed: Listed, message: str) -> None:
        self._count("failed")
        if len(self.sync.problems) < KEPT_PROBLEMS:
            name = listed.external_id if listed.name in listed.external_id else listed.name
            self.sync.problems.append({"name": self._told(name), "message": self._told(message)})

    def _told(self, message: str) -> str:
        """A service may echo the secret in its answer."""
        secret = self.sync.secret
        return clean(message.replace(secret, "[secret]") if secret else message)[:1000]


def _passes(error: SluiceError) -> bool:
    if isinstance(error, ProcessingError):
        return not error.permanent
    return error.status in (429, 503)


def _listed(row: SyncItem) -> Listed:
    return Listed(**json.loads(row.listed))


def _item(connector: Connector, listed: Listed) -> Item:
    content = connector.fetch(listed)
    return Item(
        name=listed.name,
        text=content if isinstance(content, str) else None,
        file=None if isinstance(content, str) else content,
        external_id=listed.external_id,
        metadata=listed.metadata,
        stamp=listed.stamp,
    )
