"""Signals. All are sent after the commit, and a receiver's exception is logged, not raised."""

from django.dispatch import Signal

# For hosts, with `document`.
document_completed = Signal()
document_failed = Signal()

# For the indexes, with `tenant` and `by_worker`. A worker's time is there to be spent on
# indexing; any other sender is somebody's request.
feed_moved = Signal()
# With `tenant`, whose rows are gone.
tenant_deleted = Signal()
# Sent every few minutes by one of the processes that sweep.
tidying = Signal()
