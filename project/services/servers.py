"""Redis, PostgreSQL and OpenSearch as child processes. Each is a context manager with a `url`."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from project import home
from project.services.programs import ServiceError, find, install


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def answers(port: int, path: str) -> bool:
    """Whether a web server on this machine answers `path` with 200."""
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


class Server(ABC):
    """Keeps its data in `folder`, or else in a temporary one that `close` removes."""

    url: str
    refuses_root = False
    stop_signal = signal.SIGTERM
    start_seconds = 60

    def __init__(self, folder: Path | None = None) -> None:
        self.name = type(self).__name__
        self.temporary = folder is None
        self.folder = folder or Path(tempfile.mkdtemp(prefix=f"sluice-{self.name.lower()}-"))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log = self.folder / f"{self.name.lower()}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.account: dict[str, Any] = {}
        if self.refuses_root and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    @abstractmethod
    def command(self) -> Sequence[str | Path]: ...

    @abstractmethod
    def ready(self) -> bool: ...

    def environment(self) -> dict[str, str]:
        return {}

    def start(self) -> None:
        self.process = self.spawn(self.command())
        deadline = time.monotonic() + self.start_seconds
        pause = 0.005
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise self.failure()
            time.sleep(pause := min(pause * 1.5, 0.5))

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
        self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self) -> None:
        self.stop()
        if self.temporary:
            shutil.rmtree(self.folder, ignore_errors=True)

    def spawn(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,  # Ctrl-C is for the parent, which stops its clients first
                **self.account,
            )

    def prepare(self, *command: str | Path) -> None:
        if self.spawn(command).wait():
            raise self.failure()

    def failure(self) -> ServiceError:
        log = self.log.read_text(errors="replace")
        return ServiceError(f"{self.name} did not start. Its log ends:\n{log[-2000:]}")

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Redis(Server):
    """Listens on a socket that only this user can open, and saves nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self.socket = home.redis_socket(self.folder)
        self.url = home.redis_url(self.folder)

    def command(self) -> Sequence[str | Path]:
        program = find("valkey-server", "redis-server", package="valkey-server")
        private = ["--port", "0", "--unixsocket", str(self.socket), "--unixsocketperm", "700"]
        return [program, *private, "--save", "", "--loglevel", "warning", "--logfile", self.log]

    def ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(self.socket)) == 0


class Postgres(Server):
    """For tests and benchmarks. Only this user can reach its socket, so it asks no password."""

    refuses_root = True
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave

    def __init__(self, folder: Path | None = None, *, durable: bool = True) -> None:
        self.programs = find("postgres", package="postgresql").resolve().parent
        super().__init__(folder)
        self.durable = durable
        self.url = self.url_of("postgres")

    def url_of(self, database: str) -> str:
        return f"postgres://sluice@{quote(str(self.folder), safe='')}/{database}"

    def command(self) -> Sequence[str | Path]:
        if not (self.folder / "data").exists():
            options = ["--username=sluice", "--auth=trust", "--encoding=UTF8", "--no-locale"]
            self.prepare(self.programs / "initdb", "--no-sync", *options, "data")
        options = ["-D", "data", "-h", "", "-k", str(self.folder), "-p", "5432", "-N", "200"]
        return [self.programs / "postgres", *options, *([] if self.durable else ["-F"])]

    def ready(self) -> bool:
        import psycopg

        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class OpenSearch(Server):
    """For tests and benchmarks: one node on a free port of loopback, without authentication."""

    refuses_root = True
    start_seconds = 600

    def __init__(self, folder: Path | None = None, *, heap: str = "512m") -> None:
        self.prefix = install("opensearch 3.*")
        super().__init__(folder)
        self.heap = heap
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.installed = next(self.prefix.glob("**/config/opensearch.yml")).parent.parent

    def environment(self) -> dict[str, str]:
        return {
            "OPENSEARCH_JAVA_HOME": str(self.prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            "OPENSEARCH_TMPDIR": str(self.folder),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{self.heap} -Xmx{self.heap}",
        }

    def command(self) -> Sequence[str | Path]:
        (self.installed / "plugins").mkdir(exist_ok=True)
        config = self.folder / "config"
        if not config.exists():
            self.prepare("cp", "-R", self.installed / "config", config)
            # The stock options write a log beside the program, which all instances share.
            options = (config / "jvm.options").read_text().splitlines()
            (config / "jvm.options").write_text("\n".join(o for o in options if "logs/" not in o))
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": self.folder / "data",
            "path.logs": self.folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        return [self.installed / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())]

    def ready(self) -> bool:
        return answers(self.port, "/_cluster/health?wait_for_status=yellow&timeout=5s")
