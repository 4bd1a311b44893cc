"""Shows a command's progress, and waits for its documents."""

import sys
import time
from datetime import datetime
from typing import NoReturn

from django.core.management.base import BaseCommand
from tqdm import tqdm

from sluice.ingestion.errors import Conflict
from sluice.ingestion.importing.reports import Report
from sluice.ingestion.models import RUNNING, IndexingStatus, Ledger, State, Tenant
from sluice.ingestion.plans import plan_of
from sluice.ingestion.queue.health import queue_health
from sluice.ingestion.queue.turns import drain

POLL_SECONDS = 0.25
WORK_SECONDS = 2


def let_work(tenant: Tenant) -> None:
    """Gives the workers a moment, or does their work in this process if there are none."""
    if Tenant.objects.filter(pk=tenant.pk, paused=True).exists():
        raise Conflict(f"The tenant {tenant} is paused. Its work goes on when it is resumed.")
    end = time.monotonic() + POLL_SECONDS
    health = queue_health()
    if not health.workers or plan_of(tenant).queue in health.unattended:
        drain(WORK_SECONDS)
    time.sleep(max(0, end - time.monotonic()))


def printable(text: str) -> str:
    """A file's name or a cell must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class Console(Report):
    def __init__(self, command: BaseCommand, verbosity: int) -> None:
        super().__init__()
        self.command, self.verbosity = command, verbosity
        self.bar: tqdm[NoReturn] | None = None
        self.held = False

    def begin(self, total: int, label: str = "Importing") -> None:
        # In a log, a line now and then; nothing for a short import.
        interval = 0.1 if sys.stderr.isatty() else 5
        self.bar = tqdm(
            total=total,
            desc=label,
            unit=" documents",
            mininterval=interval,
            delay=0 if sys.stderr.isatty() else interval,
            disable=not (self.verbosity and total),
        )

    def hold(self) -> None:
        if not self.held:
            self.held = True
            self.note("The tenant's backlog is full, so the import goes at the workers' pace.")
        assert self.source
        let_work(self.source.tenant)

    def accept(self, outcome: str) -> None:
        super().accept(outcome)
        self._advance(1)

    def refuse(self, place: str, reason: str) -> None:
        super().refuse(place, reason)
        self._complain(f"{place}: {reason}")
        self._advance(1)

    def note(self, message: str) -> None:
        super().note(message)
        self._say(message)

    def end(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self._say(f"{self.source}: {self}.")

    def wait(self, since: datetime) -> int:
        """Until all that the source has queued by now has ended. Returns how many failed."""
        assert self.source
        statuses = IndexingStatus.objects.filter(source=self.source)
        ledger = Ledger.objects.filter(tenant=self.source.tenant).first()
        unfinished = statuses.filter(
            state__in=[State.WAITING, *RUNNING], position__lte=ledger.last_position if ledger else 0
        )
        left = unfinished.count()
        self.begin(left, "Processing")
        while left:
            let_work(self.source.tenant)
            before, left = left, unfinished.count()
            self._advance(before - left)
        assert self.bar is not None
        self.bar.close()

        failed = statuses.filter(state=State.FAILED, document__seen_at__gte=since)
        for name, message in failed.values_list("document__name", "error_message").iterator():
            self._complain(f"{name}: {message}")
        return failed.count()

    def _advance(self, count: int) -> None:
        if self.bar is not None:
            self.bar.update(count)

    def _say(self, message: str) -> None:
        if self.verbosity:
            self._clear()
            self.command.stdout.write(printable(message))

    def _complain(self, message: str) -> None:
        self._clear()
        self.command.stderr.write(printable(message))

    def _clear(self) -> None:
        if self.bar is not None and sys.stderr.isatty():
            self.bar.clear()
