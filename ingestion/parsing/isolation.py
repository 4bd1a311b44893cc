"""Runs parsers in child processes, so that a file can crash, hang or exhaust only its own.

A process serves one thread at a time and is kept for the next file. It is started afresh rather
than forked: a fork would inherit locks held by other threads, and the embedder's memory.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import Literal
from weakref import WeakSet

import psutil

from sluice.ingestion.conf import MB, conf
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing.child import Answer, Refusal, Request, Setup
from sluice.ingestion.parsing.reading import Reading, Splitting

START_SECONDS = 60
WATCH_SECONDS = 0.05
BUSY_SHARE = 0.75
MAX_IDLE = 4

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from sluice.ingestion.parsing.child import serve; serve(*map(int, sys.argv[1:3]))"
)

_idle: list["_Child"] = []
_all: "WeakSet[_Child]" = WeakSet()
_lock = threading.RLock()


def read_apart(
    content: bytes, name: str, splitting: Splitting, on_parsed: Callable[[], object] | None
) -> Reading:
    request = Request(name, splitting, conf().PARSE_SECONDS, conf().MAX_UNPACKED_BYTES)
    child = _take()
    try:
        answer = child.ask(request, content, on_parsed)
    except BaseException:  # also RQ's time-out, after which the answer would reach the next file
        child.stop()
        raise
    _give_back(child)
    if isinstance(answer, Refusal):
        message, code, permanent, retry_after = answer
        raise ProcessingError(message, code=code, permanent=permanent, retry_after=retry_after)
    return answer


def start_ahead() -> None:
    _give_back(_take(preload=True))


def _take(preload: bool = False) -> "_Child":
    setup = Setup(conf().PARSE_MEMORY_BYTES, tuple(conf().PARSERS))
    with _lock:
        while _idle:
            child = _idle.pop()
            if child.setup == setup and child.process.poll() is None:
                return child
            child.stop()
        return _Child(setup, preload)


def _give_back(child: "_Child") -> None:
    # Memory that one file left behind must not count against the next.
    is_lean = child.memory() < child.setup.memory_bytes // 4 + 64 * MB
    with _lock:
        if is_lean and len(_idle) < MAX_IDLE:
            _idle.append(child)
            return
    child.stop()


@atexit.register
def stop_idle() -> None:
    with _lock:
        while _idle:
            _idle.pop().stop()


def _disown() -> None:
    """In a fork, such as RQ's work horse: the children are the parent's, and must end with it."""
    for child in _all:
        child.close()
        child.process.returncode = 0  # not ours to wait for or to kill
    _idle.clear()
    _all.clear()
    global _lock
    _lock = threading.RLock()


# Holding the lock keeps a fork from copying the pipes of a child that is not yet in `_all`.
os.register_at_fork(
    before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_disown
)


class _Child:
    def __init__(self, setup: Setup, preload: bool) -> None:
        self.setup = setup
        self.is_ready = False
        self.channel, far_channel = Pipe()
        far_lifeline, self.lifeline = Pipe(duplex=False)
        with far_channel, far_lifeline:
            ends = [far_channel.fileno(), far_lifeline.fileno()]
            try:
                self.process = subprocess.Popen(
                    [_python(), "-c", _PROGRAM, *map(str, ends), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=ends,
                    start_new_session=True,
                )
            except OSError as error:
                raise _not_started() from error
            self.channel.send((setup, preload))
        self.usage = psutil.Process(self.process.pid)
        _all.add(self)

    def ask(
        self, request: Request, content: bytes, on_parsed: Callable[[], object] | None
    ) -> Reading | Refusal:
        with self._explaining(request.seconds):
            if not self.is_ready:
                if not self.channel.poll(START_SECONDS):
                    raise _not_started()
                self.channel.recv()
                self.is_ready = True
            began, worked = time.monotonic(), self._processor_seconds()
            self.channel.send(request)
            self.channel.send_bytes(content)
        while True:
            with self._explaining(request.seconds):
                self._watch(request.seconds, began, worked)
                answer: Answer | Literal["parsed"] = self.channel.recv()
            if isinstance(answer, MemoryError):
                raise _out_of_memory(self.setup.memory_bytes)
            if not isinstance(answer, str):
                return answer
            if on_parsed:
                on_parsed()

    @contextmanager
    def _explaining(self, seconds: float) -> Iterator[None]:
        """Turn a broken channel into the reason why the process ended."""
        try:
            yield
        except (EOFError, OSError) as error:
            self.stop()
            if not self.is_ready:
                raise _not_started() from error
            if self.process.returncode == -signal.SIGALRM:
                raise _out_of_time(seconds, permanent=False) from error
            raise _crashed(self.process.returncode) from error

    def _watch(self, seconds: float, began: float, worked: float) -> None:
        """Wait for a message, within the limits."""
        while not self.channel.poll(WATCH_SECONDS):
            if self.memory() > self.setup.memory_bytes:
                raise _out_of_memory(self.setup.memory_bytes)
            if time.monotonic() > began + seconds and not self.channel.poll():
                # A file that kept a core busy would do so again. One that waited, for a service or
                # on a crowded machine, may fare better.
                was_busy = self._processor_seconds() - worked > seconds * BUSY_SHARE
                raise _out_of_time(seconds, permanent=was_busy)

    def memory(self) -> int:
        with suppress(psutil.Error):  # it has just ended, which the channel will show
            return self.usage.memory_info().rss
        return 0

    def _processor_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(self.usage.cpu_times()[:2])
        return 0

    def stop(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)  # with any program that a parser ran
            self.process.wait()
        self.close()

    def close(self) -> None:
        self.channel.close()
        self.lifeline.close()


def _python() -> str:
    """Under uWSGI and mod_wsgi, `sys.executable` is the web server."""
    is_python = sys.executable.rpartition("/")[2].lower().startswith("python")
    return sys.executable if is_python else f"{sys.exec_prefix}/bin/python3"


def _not_started() -> ProcessingError:
    return ProcessingError(
        "The parsers' process could not start. The file is not at fault; see the worker's log.",
        code="parser_unavailable",
        permanent=False,
    )


def _crashed(status: int) -> ProcessingError:
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return ProcessingError(
        f"The parser crashed on this file ({how}). Export it again, or in another format.",
        code="parser_crashed",
        permanent=False,
    )


def _out_of_time(seconds: float, permanent: bool) -> ProcessingError:
    return ProcessingError(
        f"Reading the file took more than {seconds:g} seconds (PARSE_SECONDS). "
        "Split it into smaller files, or export it again.",
        code="parse_timeout",
        permanent=permanent,
    )


def _out_of_memory(limit: int) -> ProcessingError:
    return ProcessingError(
        f"Reading the file needed more than {limit // MB:,} MB of memory (PARSE_MEMORY_BYTES). "
        "Split it into smaller files, or export it again.",
        code="parse_memory",
    )
