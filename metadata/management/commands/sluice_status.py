from argparse import ArgumentParser
from collections import Counter
from typing import Any

from django.core.management import BaseCommand, CommandError

from sluice.metadata.monitoring import figures
from sluice.metadata.monitoring.health import PROBLEMS, Health, health


class Command(BaseCommand):
    help = "Reports the health of the queue. Exits with 1 if it is degraded, and 2 if it is down."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--max-wait",
            type=float,
            metavar="SECONDS",
            help="also exit with 1 if a tenant's next document has waited for longer",
        )

    def handle(self, *args: Any, max_wait: float | None, **options: Any) -> None:
        found = health()
        problems = [PROBLEMS[code] for code in found.problems]
        if found.status == "down":
            raise CommandError(" ".join(problems), returncode=2)
        self.report_queue(found)
        self.report_documents()
        slug, seconds = max(figures.oldest_waits().items(), key=lambda w: w[1], default=("", 0))
        self.line("Oldest wait", f"{seconds:,.0f} s ({slug})" if seconds else "none")
        if max_wait is not None and seconds > max_wait:
            problems.append(f"A document of {slug} has waited for more than {max_wait:g} s.")
        if problems:
            raise CommandError(" ".join(problems))

    def report_queue(self, found: Health) -> None:
        self.line("Database", "up")
        if found.queue is None:
            self.line("Queue", "none: documents are processed inline")
            return
        self.line("Redis", "up" if found.queue.redis_up else "down")
        self.line("Workers", str(found.queue.workers))
        if found.queue.unattended:
            self.line("No worker on", ", ".join(found.queue.unattended))

    def report_documents(self) -> None:
        self.line("Documents", _listed(sum(figures.documents().values(), Counter())))
        causes: Counter[str] = Counter()
        for _, cause, count in figures.failures():
            causes[cause] += count
        self.line("Failures", _listed(causes))

    def line(self, subject: str, finding: str) -> None:
        self.stdout.write(f"{subject + ':':<14}{finding}")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in (+counts).most_common()) or "none"
