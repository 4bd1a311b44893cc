"""Ends tries: the status, the history, the activity and the host's signals."""

import logging
import traceback
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta

from sluice.ingestion import rows, signals
from sluice.ingestion.cleaning import clean
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import ProcessingError, SluiceError
from sluice.ingestion.models import Activity, Attempt, Document, IndexingStatus, State
from sluice.ingestion.queue import states
from sluice.ingestion.writing import Write

logger = logging.getLogger("sluice.queue")

BACKOFF_FACTOR = 3
MAX_BACKOFF_SECONDS = 24 * 3600
MAX_MESSAGE = 2000


class Outcomes:
    """Collects what became of some documents, and then saves it."""

    def __init__(self, write: Write) -> None:
        self.write = write
        self.attempts: list[Attempt] = []
        self.activity: dict[str, float] = defaultdict(int)

    def spend(self, status: IndexingStatus, seconds: Mapping[str, float]) -> None:
        if not status.seconds and not status.tries and status.started_at:
            self.activity["started"] += 1
            self.activity["waited"] += (status.started_at - status.queued_at).total_seconds()
        for stage, spent in seconds.items():
            status.seconds[stage] = round(status.seconds.get(stage, 0) + spent, 6)
            self.activity[stage] += spent

    def complete(self, status: IndexingStatus) -> None:
        states.move(self.write, status, State.COMPLETED)
        status.progress = 1
        self.activity["completed"] += 1
        self._record(status, Attempt.Outcome.COMPLETED)
        logger.info("tenant=%s document=%s state=completed", self.write.tenant, status.pk)

    def fail(self, status: IndexingStatus, error: Exception, *, backs_off: bool = True) -> None:
        """A fault that may pass is tried again until the budget is spent."""
        fault = _explain(error)
        code, message = fault.code[:50], clean(fault.message[:MAX_MESSAGE])
        trace = clean("".join(traceback.format_exception(error))) if error.__traceback__ else ""
        status.tries += not fault.permanent
        if fault.permanent or status.tries >= conf().MAX_TRIES:
            states.move(self.write, status, State.FAILED, code, message)
            status.attempts += 1
            self.activity["failed"] += 1
            self._record(status, Attempt.Outcome.FAILED, trace)
        else:
            states.move(self.write, status, State.WAITING, code, message)
            self._record(status, Attempt.Outcome.RETRYING, trace)
            status.started_at = None
            if backs_off:
                wait = conf().BACKOFF_SECONDS * BACKOFF_FACTOR ** (status.tries - 1)
                wait = min(max(wait, fault.retry_after or 0), MAX_BACKOFF_SECONDS)
                status.not_before = self.write.now + timedelta(seconds=wait)
        # Not the message, which may quote the document
        logger.warning(
            "tenant=%s document=%s state=%s error=%s",
            self.write.tenant,
            status.pk,
            status.state,
            code,
        )

    def _record(self, status: IndexingStatus, outcome: Attempt.Outcome, trace: str = "") -> None:
        attempt = Attempt(
            document_id=status.pk,
            outcome=outcome.value,
            seconds=status.seconds,
            error_code=status.error_code,
            error_message=status.error_message,
            traceback=trace,
            started_at=status.started_at or self.write.now,
            finished_at=self.write.now,
        )
        self.attempts.append(attempt)
        status.seconds, status.alone = {}, status.alone and outcome == Attempt.Outcome.RETRYING

    def save(self) -> None:
        rows.insert(self.attempts)
        self._save_activity()
        for signal, outcome in (
            (signals.document_completed, Attempt.Outcome.COMPLETED),
            (signals.document_failed, Attempt.Outcome.FAILED),
        ):
            ids = [each.document_id for each in self.attempts if each.outcome == outcome]
            if ids and signal.has_listeners(Document):
                found = Document.objects.select_related("tenant", "source", "status").in_bulk(ids)
                self.write.after(
                    lambda signal=signal, documents=[found[id_] for id_ in ids]: [  # type: ignore[misc]
                        signal.send_robust(Document, document=each) for each in documents
                    ]
                )

    def _save_activity(self) -> None:
        if not self.activity:
            return
        now = self.write.now
        period = now - timedelta(0, now.minute * 60 + now.second, now.microsecond) % Activity.PERIOD
        row = Activity(period=period, tenant=self.write.tenant, **self.activity)
        rows.add(row, ["period", "tenant_id"], list(self.activity))


def _explain(error: Exception) -> ProcessingError:
    if isinstance(error, ProcessingError):
        return error
    if isinstance(error, SluiceError):
        return ProcessingError(error.message, code=error.code, permanent=error.status < 500)
    # Its own text may hold paths or secrets, so that is left to the traceback.
    return ProcessingError(
        f"Processing stopped on an unexpected {type(error).__name__}. Retry, and if it fails again "
        "ask the site's administrator, who can see the details.",
        code="internal_error",
        permanent=False,
    )
