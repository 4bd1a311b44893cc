"""What the benchmarks share: a site to run on, interleaved timing, and tables."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command
from django.db import connections

from project.home import CHECKOUT
from project.services import commands
from project.services.servers import Postgres, Redis, answers, free_port

SHARED_DATA = CHECKOUT.parent / "shared" / "data"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgres", action="store_true", help="use PostgreSQL, not SQLite")
    parser.add_argument("--cache", type=Path, help="keep the data here, and reuse it next time")
    return parser


@contextmanager
def site(
    cache: Path | None = None, *, postgres: bool = False, embedder: bool = False, **keys: Any
) -> Iterator[Path]:
    """Sets up the ready site, migrated and with a Redis, and gives its home.

    Import models only inside. Child processes find the same site through the environment; `keys`
    of the `SLUICE` setting apply to this process alone.
    """
    with ExitStack() as stack:
        home = (cache or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        home = home / ("postgres" if postgres else "sqlite")
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o755)  # as root, PostgreSQL runs as `nobody`
        database_url = ""
        if postgres:
            database_url = stack.enter_context(Postgres(cache and home / "database")).url
        os.environ.update(
            DJANGO_SETTINGS_MODULE="project.settings",
            SLUICE_HOME=str(home),
            SLUICE_EMBEDDER="" if embedder else "none",
            DATABASE_URL=database_url,
            REDIS_URL=stack.enter_context(Redis()).url,
            ELASTICSEARCH_URL="",
            OPENSEARCH_URL="",
            DJANGO_ALLOWED_HOSTS="testserver",
        )
        from django.conf import settings

        settings.SLUICE.update(keys)
        django.setup()
        stack.callback(connections.close_all)
        call_command("migrate", verbosity=0, skip_checks=True)
        yield home


@contextmanager
def running(*lines: Sequence[str]) -> Iterator[list[subprocess.Popen[bytes]]]:
    processes = [subprocess.Popen(line, cwd=CHECKOUT) for line in lines]
    try:
        yield processes
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()


@contextmanager
def workers(count: int = 2) -> Iterator[list[subprocess.Popen[bytes]]]:
    """The ready site's workers."""
    with running(*[commands.worker()] * count) as processes:
        yield processes


@contextmanager
def web_server() -> Iterator[str]:
    """The ready site's web server; gives its address."""
    port = free_port()
    with running(commands.web_server(port)) as [process]:
        while not answers(port, "/admin/login/"):
            if process.poll() is not None:
                sys.exit("The web server did not start.")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"


def interleaved(
    sides: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 20,
    warm_up: int = 2,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Each side's median seconds. The sides take turns, so that noise falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    names = list(sides)
    for turn in range(warm_up + rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            started = clock()
            sides[name]()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times[warm_up:]) for name, times in seconds.items()}


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * percent / 100))]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def hardware() -> str:
    return (
        f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}"
    )
