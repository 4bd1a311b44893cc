"""Keeps a tenant's local passage index up with the feed.

A few changes are a *tail*, which each process holds in memory on top of the saved segments. More
than that is saved, by one process at a time. Nothing read inside a transaction is ever saved. It
may stay in memory, since the token of a change that was rolled back never matches the feed again.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby

from django.db import transaction
from pyroaring import FrozenBitMap

from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import database
from sluice.metadata import feed
from sluice.metadata.feed import Behind, Head, Plan, Progress
from sluice.metadata.indexes.folders import folder_of, locked
from sluice.metadata.loading import load_documents
from sluice.metadata.search.index import PassageRecord
from sluice.metadata.search.local import store
from sluice.metadata.search.local.memory import get_memory
from sluice.metadata.search.local.segments import Segment
from sluice.metadata.search.local.stack import Stack
from sluice.metadata.search.local.store import State
from sluice.metadata.search.records import passage_records
from sluice.metadata.search.upkeep import TAIL

logger = logging.getLogger("sluice.index")
# The passages that are read between two looks at the clock: about a second's work
STEP = 10_000


def current(tenant: Tenant, head: Head) -> Stack:
    """The index with every change up to `head`. Raises `Behind` if that takes too long."""
    state = get_memory().get(tenant.uuid)
    if state.progress and state.progress.position == head.position and not state.progress.owed:
        return state.stack
    try:
        state = _catch_up(tenant, head, state)
    except Behind:
        _save_soon(tenant)
        raise
    get_memory().put(tenant.uuid, state)
    return state.stack


def _catch_up(tenant: Tenant, head: Head, state: State) -> State:
    until = feed.deadline()
    folder = folder_of("passages", tenant.uuid)
    if store.read_manifest(folder) != state.manifest:
        state = store.load(folder, state.stack.segments)
    plan = feed.plan(tenant, state.progress, head, "passages")
    if plan.rebuild and state.manifest:  # perhaps only the tail is void
        state = store.load(folder, state.stack.segments)
        plan = feed.plan(tenant, state.progress, head, "passages")
    if plan.rebuild:
        state = State()
    if not feed.in_transaction() and _is_much(tenant, plan):
        try:
            return save(tenant, until)
        except OSError as error:
            logger.error("The passage index can't be saved, so memory is used: %s", error)
    for segment, progress in _steps(tenant, plan):
        state = State(state.stack.plus(segment, state.saved), progress, state.manifest)
        if progress.owed and time.monotonic() > until:
            get_memory().put(tenant.uuid, state)
            raise Behind
    saved_at = state.manifest.progress.position.number if state.manifest else 0
    unsaved = sum(map(len, state.stack.segments[state.saved :]))
    if max(unsaved, plan.position.number - saved_at) > 2 * TAIL:  # no worker shares this folder
        transaction.on_commit(partial(_save_soon, tenant), using=database())
    return state


def _is_much(tenant: Tenant, plan: Plan) -> bool:
    if not 0 < len(plan.owed) <= TAIL:
        return bool(plan.owed)
    documents = load_documents(tenant, list(plan.owed), ("passage_count",))
    return sum(document.passage_count for document in documents) > TAIL


def save(tenant: Tenant, until: float | None = None, *, anew: bool = False) -> State:
    """Brings the saved index to the head of the feed. If `anew`, the old one answers until then."""
    folder = folder_of("passages", tenant.uuid)
    with locked(folder, until):
        state = State() if anew else store.load(folder)
        plan = feed.plan(tenant, state.progress, feed.read_head(tenant), "passages")
        stack = Stack() if plan.rebuild else state.stack
        for segment, progress in _steps(tenant, plan):
            stack = store.write(folder, stack.plus(segment))
            if not (anew and progress.owed):
                state = store.commit(folder, stack, progress)
            if progress.owed and until is not None and time.monotonic() > until:
                raise Behind
    return state


def _steps(tenant: Tenant, plan: Plan) -> Iterator[tuple[Segment, Progress]]:
    """The owed documents in segments of about `STEP` passages. There is always one at least."""
    owed = plan.owed
    records: list[PassageRecord] = []
    for number, passages in groupby(passage_records(tenant, owed), lambda record: record.number):
        if len(records) >= STEP:
            done = owed.rank(number) - 1
            segment = Segment.build(owed[:done], records)
            owed, records = FrozenBitMap(owed[done:]), []
            yield segment, Progress(plan.position, owed)
        records += passages
    yield Segment.build(owed, records), Progress(plan.position)


def _save_soon(tenant: Tenant) -> None:
    feed.in_background(("passages", tenant.uuid), partial(save, tenant))


def save_if_due(tenant: Tenant, passages: int, tail: int, *, by_worker: bool) -> None:
    """Saves the index of a tenant with that many passages, if its tail is longer than `tail`."""
    if manifest := store.read_manifest(folder_of("passages", tenant.uuid)):
        head, saved = feed.read_head(tenant), manifest.progress
        if (
            abs(passages - manifest.passages) <= tail
            and head.position.number - saved.position.number <= tail
            and len(feed.plan(tenant, saved, head, "passages").owed) <= tail
        ):
            return
    if by_worker:
        with suppress(Behind):  # one step, unless somebody else is at it
            save(tenant, time.monotonic())
    else:
        _save_soon(tenant)
