"""Moves statuses between states, keeping the tallies right. The caller saves them."""

from collections.abc import Sequence

from sluice.ingestion import rows
from sluice.ingestion.models import RUNNING, IndexingStatus, State
from sluice.ingestion.writing import Write

# Not the lease, which its worker renews without the tenant's lock
FIELDS = (
    *("state", "position", "attempts", "tries", "not_before", "alone", "progress", "seconds"),
    *("error_code", "error_message", "queued_at", "started_at", "finished_at", "updated_at"),
)
LEASE_FIELDS = ("token", "lease_until")


def is_queued(status: IndexingStatus) -> bool:
    return status.state == State.WAITING or status.state in RUNNING


def count(write: Write, status: IndexingStatus, change: int) -> None:
    state = State.WAITING if status.state in RUNNING else status.state
    cause = status.error_code if state == State.FAILED else ""
    write.tallies[status.source_id, str(state), cause] += change


def move(
    write: Write, status: IndexingStatus, state: State, code: str = "", message: str = ""
) -> None:
    count(write, status, -1)
    status.state, status.error_code, status.error_message = state.value, code, message
    status.not_before = None
    status.updated_at = write.now
    if state in (State.COMPLETED, State.FAILED, State.CANCELLED):
        status.finished_at = write.now
    count(write, status, 1)


def enqueue(write: Write, status: IndexingStatus) -> None:
    """To the back of the line, with a new budget of tries."""
    move(write, status, State.WAITING)
    write.ledger.last_position += 1
    status.position = write.ledger.last_position
    status.tries, status.alone, status.progress, status.seconds = 0, False, 0, {}
    status.queued_at, status.started_at, status.finished_at = write.now, None, None
    write.queued.append(status.pk)
    write.wake()


def save(statuses: Sequence[IndexingStatus]) -> None:
    rows.update(statuses, FIELDS)


def save_released(statuses: Sequence[IndexingStatus]) -> None:
    for status in statuses:
        status.token, status.lease_until = "", None
    rows.update(statuses, FIELDS + LEASE_FIELDS)
