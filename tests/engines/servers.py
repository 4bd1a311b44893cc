import socket
import subprocess
import sys
import threading
import warnings
from contextlib import suppress

import pytest
from filelock import FileLock

from project.home import cache
from project.services.programs import ServiceError
from project.services.servers import Server
from tests.engines import embedded_infinity
from tests.fixtures.servers import missing

PACKAGE = "infinity-embedded-sdk==0.5.2"


class EmbeddedInfinity(Server):
    def __init__(self):
        self.python = install()
        super().__init__()
        self.url = str(self.folder / "socket")
        self.reviving = threading.Lock()

    def revive(self):
        """Now and then 0.5.2 crashes in a select, on a block that it has unmapped."""
        with self.reviving, suppress(subprocess.TimeoutExpired):
            status = self.process.wait(5)
            warnings.warn(f"The Infinity engine died with status {status}.", stacklevel=1)
            self.start()

    def command(self):
        (self.folder / "socket").unlink(missing_ok=True)
        return [self.python, "-I", embedded_infinity.__file__, self.folder / "data", self.url]

    def ready(self):
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(self.url) == 0


def install():
    folder = cache() / PACKAGE.replace("==", "-")
    python = folder / "bin/python"
    with FileLock(f"{folder}.lock"):
        if not (folder / ".installed").exists():
            for arguments in (
                ["venv", "--clear", "--python", sys.executable, folder],
                ["pip", "install", "--python", python, PACKAGE],
            ):
                done = subprocess.run([sys.executable, "-m", "uv", *arguments], capture_output=True)
                if done.returncode:
                    raise ServiceError(f"{PACKAGE} can't be installed: {done.stderr.decode()}")
            (folder / ".installed").touch()
    return python


@pytest.fixture(scope="session")
def infinity_server():
    try:
        server = EmbeddedInfinity()
    except ServiceError as error:
        missing(str(error))
    with server:
        yield server
