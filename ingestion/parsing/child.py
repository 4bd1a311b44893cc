"""The parsers' process: reads one file after another for the process that started it."""

import fcntl
import math
import os
import resource
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Final, NamedTuple

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing.decoding import encoding_of
from sluice.ingestion.parsing.file import File, Job
from sluice.ingestion.parsing.reading import Reading, Splitting, read_here

# The parent enforces the limits, and can say which was passed. The kernel enforces them with this
# much to spare, for when the parent is stopped or memory grows faster than it looks.
SPARE_SECONDS = 5
SPARE_MEMORY = 2


class Setup(NamedTuple):
    """What a process cannot change once it has started."""

    memory_bytes: int
    parsers: tuple[str, ...]


class Request(NamedTuple):
    """Followed by the content."""

    name: str
    splitting: Splitting
    seconds: float
    max_unpacked: int


class Refusal(NamedTuple):
    message: str
    code: str
    permanent: bool
    retry_after: float | None


Answer = Reading | Refusal | MemoryError
PARSED: Final = "parsed"  # may come before the answer


def serve(channel: int, lifeline: int) -> None:
    _follow_parent(lifeline)
    os.set_inheritable(channel, False)
    with Connection(channel) as parent, suppress(EOFError, ConnectionError):
        setup, preload = parent.recv()
        _prepare(setup, preload)
        parent.send(None)
        while True:
            request = parent.recv()
            parent.send(_answer(request, parent.recv_bytes(), setup, lambda: parent.send(PARSED)))


def _follow_parent(lifeline: int) -> None:
    """End when the parent does, even inside a C library, and not before.

    Only the parent holds the lifeline's other end, and when that closes the kernel sends this
    process group SIGIO, which is fatal on Linux. PR_SET_PDEATHSIG would follow a thread instead.
    """
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    # A service manager signals every process, while the worker wants to finish its document.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)


def _prepare(setup: Setup, preload: bool) -> None:
    if setup.parsers and os.environ.get("DJANGO_SETTINGS_MODULE"):
        import django

        django.setup()
    if preload:
        encoding_of("déjà vu".encode("cp1252"))
        for module in ("html", "mail", "pdf", "sheets", "word"):
            with suppress(ImportError):
                import_module(f"{__package__}.formats.{module}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Threads' stacks count here although they are hardly used, hence the floor.
    ceiling = max(setup.memory_bytes * SPARE_MEMORY, 2**30)
    with suppress(ValueError):  # the host has set a lower one
        resource.setrlimit(resource.RLIMIT_DATA, (ceiling, ceiling))


def _answer(
    request: Request, content: bytes, setup: Setup, on_parsed: Callable[[], None]
) -> Answer:
    job = Job(
        parsers=setup.parsers,
        deadline=time.monotonic() + request.seconds,
        max_unpacked=request.max_unpacked,
    )
    signal.alarm(math.ceil(request.seconds) + SPARE_SECONDS)
    try:
        file = File(content, request.name, job)
        return read_here(file, request.name, request.splitting, on_parsed)
    except ProcessingError as error:
        return Refusal(error.message, error.code, error.permanent, error.retry_after)
    except MemoryError:
        return MemoryError()
    finally:
        signal.alarm(0)
