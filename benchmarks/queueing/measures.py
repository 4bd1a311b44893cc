"""One function for each row of the table."""

import subprocess
import sys
import time
from collections.abc import Sequence
from random import Random
from statistics import median
from time import perf_counter

from django.db.models import Sum

import sluice
from benchmarks.harness import ms, percentile, running
from benchmarks.queueing.sides import SLUICE, Side, finish, new_sources, side, statuses, until
from project.services.servers import Redis
from sluice.ingestion.embedding import passage_input
from sluice.ingestion.models import Activity, Attempt, Passage, Source, Tenant
from sluice.ingestion.queue import leases, scheduler
from sluice.ingestion.rows import chunks

WORDS = """river gate water level engineer report valve pressure morning survey budget repair flood
season concrete permit village harvest pump meeting contract sensor the of and a in"""
SEARCHED_TENANTS = 20
PASSAGES_A_SECOND = 400  # more than any one tenant gets through
random = Random(1)


def text(passages: int = 1, words: int = 120) -> str:
    """Each paragraph makes one passage."""
    return "\n\n".join(
        " ".join(random.choices(WORDS.split(), k=words)) + "." for _ in range(passages)
    )


def drain(name: str, tenants: int, documents: int) -> float:
    """Documents a second, from the first submission until a search finds the last."""
    with side(name) as running_side:
        sources = new_sources(tenants)
        texts = [[text(words=40) for _ in range(documents - 1)] + ["The last."] for _ in sources]
        began = perf_counter()
        for source, own in zip(sources, texts, strict=True):
            running_side.submit(source, own)
        finish(sources)
        for source in sources[-SEARCHED_TENANTS:]:
            assert sluice.search(source.tenant, "last").results
        return tenants * documents / (perf_counter() - began)


def quiet_wait(name: str, samples: int) -> float:
    """The 99th percentile from submission until searchable, while four tenants flood."""
    with side(name, embedder=True) as running_side:
        for source in new_sources(4):
            running_side.submit(source, [text(200) for _ in range(6)])
        quiet = new_sources(samples)
        for source in quiet:
            time.sleep(random.expovariate(5))
            running_side.submit(source, [text(words=40)])
        finish(quiet)
        times = statuses(quiet).values_list("queued_at", "finished_at")
        return percentile([(end - start).total_seconds() for start, end in times], 99)


def alone(name: str, documents: int) -> tuple[float, float, Source]:
    """The share of two workers' time spent in the pipeline's stages, and passages a second."""
    with side(name, embedder=True) as running_side:
        [source] = new_sources(1)
        texts = [text(10) for _ in range(documents)]
        began = perf_counter()
        running_side.submit(source, texts)
        finish([source])
        seconds = perf_counter() - began
    stages = Attempt.objects.filter(document__source=source).values_list("seconds", flat=True)
    busy = sum(sum(each.values()) for each in stages) / (2 * seconds)
    return busy, _passages(source).count() / seconds, source


def bare_model(source: Source) -> float:
    """Passages a second of two processes that only embed the same passages."""
    rows = _passages(source).values_list("version__document__name", "headings", "text")
    inputs = [passage_input(*row).replace("\n", "\t") for row in rows]
    line = [sys.executable, "-m", "benchmarks.queueing.bare"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(line, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    began = perf_counter()
    for half, process in enumerate(processes):
        process.stdin.write("\n".join(inputs[half::2]))
        process.stdin.close()
    for process in processes:
        process.stdout.readline()
    return len(inputs) / (perf_counter() - began)


def _passages(source: Source):
    return Passage.objects.filter(version__document__source=source).exclude(vector=None)


def shares(name: str, seconds: float) -> str:
    """Each tenant's worker time and embedded passages, against what its weight deserves."""
    sizes = {1: 100, 2: 1, 4: 100}
    with side(name, embedder=True) as running_side:
        sources = {w: new_sources(1, weight=w, concurrency=2, paused=True)[0] for w in sizes}
        for weight, source in sources.items():
            documents = int(PASSAGES_A_SECOND * seconds / sizes[weight])
            for texts in chunks([text(sizes[weight]) for _ in range(documents)]):
                running_side.submit(source, texts)
        tenants = Tenant.objects.filter(sources__in=sources.values())
        tenants.update(paused=False)
        time.sleep(seconds)
        tenants.update(paused=True)
    if not all(statuses([each]).filter(state="waiting").exists() for each in sources.values()):
        sys.exit("A backlog ran out: raise PASSAGES_A_SECOND.")
    worked = {
        weight: Activity.objects.filter(tenant=source.tenant).aggregate(n=Sum("worked"))["n"]
        for weight, source in sources.items()
    }
    embedded = {weight: _passages(source).count() for weight, source in sources.items()}
    return "; ".join(
        f"{label} " + ", ".join(f"{n / sum(got.values()) * 7 / w - 1:+.0%}" for w, n in got.items())
        for label, got in (("time", worked), ("passages", embedded))
    )


def after_kill(name: str) -> float:
    """Seconds until the document of a killed worker moves on."""
    with side(name, embedder=True) as running_side:
        [source] = new_sources(1)
        running_side.submit(source, [text(2000)])
        status = statuses([source])
        until(lambda: status.filter(progress__gt=0, state="indexing").exists())
        for process in running_side.processes[:2]:
            _kill_with_children(process.pid)
        began, reached = perf_counter(), status.get().progress
        with running(running_side.processes[0].args):
            until(lambda: status.filter(progress__gt=reached).exists())
            return perf_counter() - began


def _kill_with_children(pid: int) -> None:
    import psutil

    worker = psutil.Process(pid)
    for process in [worker, *worker.children(recursive=True)]:
        process.kill()


def after_losing_redis(name: str, redis: Redis) -> float:
    """Seconds from an empty Redis's start until what was submitted without it has completed."""
    with side(name) as running_side:
        redis.kill()
        running_side.submit((sources := new_sources(1))[0], [text()])
        time.sleep(3)
        redis.start()
        began = perf_counter()
        finish(sources)
        return perf_counter() - began


def costs(backlogs: Sequence[int]) -> list[list[str]]:
    """The medians of picking one document and of submitting one, as one tenant's backlog grows."""
    Tenant.objects.update(paused=True)
    [source], rows, waiting = new_sources(1), [], 0
    fill = Side(SLUICE, [])
    for backlog in backlogs:
        while waiting < backlog:
            fill.submit(source, [f"Note number {waiting + n}." for n in range(1000)])
            waiting += 1000
        picks, submissions = [], []
        for number in range(200):
            began = perf_counter()
            batch, _ = scheduler.claim(["sluice"], set())
            picks.append(perf_counter() - began)
            leases.release(batch)
            began = perf_counter()
            document = sluice.submit(source.tenant, source, name=f"{number}", text="One more.")
            submissions.append(perf_counter() - began)
            document.delete()
        rows.append([f"{backlog:,}", ms(median(picks)), ms(median(submissions))])
    return rows
