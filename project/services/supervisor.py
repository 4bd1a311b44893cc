"""Keeps child processes running."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from project.home import CHECKOUT

STOP_SECONDS = 12
MAX_PAUSE_SECONDS = 30
# On Linux the children then stop even if their parent is killed outright.
WITH_PARENT = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        once: bool = False,
        files: Sequence[int] = (),
    ) -> None:
        self.name = name
        self.command = command
        self.once = once
        self.files = files
        self.pause = 0.0
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [*WITH_PARENT, *self.command],
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL,
            pass_fds=self.files,
            start_new_session=True,  # Ctrl-C is for the parent, which stops them in order
        )
        self.started_at = time.monotonic()
        self.restart_at: float | None = None

    def tend(self) -> None:
        """Restart it if it has died: at once, or after a growing pause if it keeps dying."""
        now = time.monotonic()
        if self.restart_at is None:
            if self.process.poll() is None or self.once:
                return
            self.kill()
            if now - self.started_at > MAX_PAUSE_SECONDS:
                self.pause = 0
            self.restart_at = now + self.pause
            self.pause = min(self.pause * 2 + 0.5, MAX_PAUSE_SECONDS)
            ending = f"{self.name} ended with status {self.process.returncode}."
            print(ending, "Starting it again.", file=sys.stderr)
        if now >= self.restart_at:
            self.start()

    def kill(self) -> None:
        """End it, and whatever it has started."""
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a zombie
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Supervisor:
    """A context manager that stops its children together."""

    def __init__(self) -> None:
        self.children: list[Child] = []

    def tend(self) -> None:
        for child in self.children:
            child.tend()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        living = [child for child in self.children if child.process.poll() is None]
        deadline = time.monotonic() + STOP_SECONDS
        try:
            for child in living:
                child.process.terminate()
            for child in living:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(0, deadline - time.monotonic()))
        finally:  # a second Ctrl-C ends the wait
            for child in living:
                child.kill()
