import signal
from argparse import ArgumentParser
from threading import Event, Thread
from typing import Any

from django.core.management.base import BaseCommand

from sluice.ingestion.queue import sweep, tidying


class Command(BaseCommand):
    help = (
        "Recovers the work of dead workers, wakes tenants that have work, and tidies up. "
        "Run it beside stock RQ workers; Sluice's own worker class does all this itself."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--once", action="store_true", help="sweep and tidy once, then exit")

    def handle(self, *args: Any, once: bool, **options: Any) -> None:
        if once:
            tidying.tidy()
            sweep.sweep()
            return
        stopped = Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        chore = (tidying.tidy_if_due, tidying.EVERY_SECONDS, stopped)
        Thread(target=sweep.repeat, args=chore, daemon=True).start()
        sweep.repeat(sweep.sweep_if_due, sweep.EVERY_SECONDS, stopped)
