"""Runs the ready site on this machine: Redis, workers and a web server."""

import argparse
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import django
from django.core.management import CommandError
from django.db import DatabaseError, connections
from filelock import FileLock, Timeout

from project import home
from project.services import commands
from project.services.programs import ServiceError
from project.services.servers import Redis, answers
from project.services.supervisor import Child, Supervisor

EXAMPLES = home.CHECKOUT / "examples"
EXAMPLES_SECONDS = 60
TEND_SECONDS = 0.2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/run", description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    workers = max(2, min(os.cpu_count() or 1, 4))
    parser.add_argument("--workers", type=int, default=workers, help=f"default: {workers}")
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        type=lambda path: Path(path).resolve(),
        nargs="?",
        help="documents to import for the tenant 'demo'; on the first start, examples/ by default",
    )
    arguments = parser.parse_args()
    if arguments.folder and not arguments.folder.exists():
        parser.error(f"{arguments.folder} does not exist")
    if arguments.workers < 0:
        parser.error("--workers cannot be negative")
    return arguments


def reserve(port: int) -> socket.socket:
    """The web server's socket. Held here, it keeps requests waiting while that server restarts."""
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise ServiceError(
            f"Port {port} cannot be used: {error}. Choose another with --port."
        ) from error
    return listener


def run(stack: ExitStack, port: int, workers: int, folder: Path | None) -> None:
    data = home.home()
    try:
        stack.enter_context(FileLock(data / "run.lock", timeout=0))
    except Timeout:
        raise ServiceError(
            f"Sluice is running on {data} already. Stop it, or set SLUICE_HOME to another folder."
        ) from None
    listener = stack.enter_context(reserve(port))
    port = listener.getsockname()[1]
    os.environ.update(SLUICE_HOME=str(data), DJANGO_SETTINGS_MODULE="project.settings")
    os.chdir(home.CHECKOUT)  # where the children run, so that a relative path means the same
    django.setup()
    from project import preparation

    # Redis has a supervisor of its own, so that it stops after its clients.
    servers, clients = stack.enter_context(Supervisor()), stack.enter_context(Supervisor())

    def tend() -> None:
        time.sleep(TEND_SECONDS)
        servers.tend()
        clients.tend()

    def start_import(*arguments: str) -> Child:
        line = commands.manage("sluice_import", preparation.TENANT, preparation.SOURCE, *arguments)
        clients.children.append(Child("The import", line, once=True))
        return clients.children[-1]

    if not os.environ.get("REDIS_URL"):
        servers.children.append(Child("Redis", Redis(data).command()))
    preparation.prepare()

    listener.listen()
    welcome = preparation.make_first_accounts()
    connections.close_all()
    try:
        web = commands.web_server(f"fd://{listener.fileno()}")
        clients.children.append(Child("The web server", web, files=[listener.fileno()]))
        clients.children += [Child("A worker", commands.worker()) for _ in range(workers)]
        if welcome and not folder:  # wait for them, so that the printed search finds something
            examples = start_import(str(EXAMPLES), "--wait")
            deadline = time.monotonic() + EXAMPLES_SECONDS
            while examples.process.poll() is None and time.monotonic() < deadline:
                tend()
        while not answers(port, "/admin/login/"):
            tend()
    finally:  # the password and the key can be shown only now
        print(preparation.greeting(f"http://127.0.0.1:{port}", welcome), flush=True)
    if folder:
        start_import(str(folder))
    while True:
        tend()


def main() -> None:
    arguments = parse_arguments()
    # A shell starts a background job with SIGINT ignored, and nohup with SIGHUP ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            run(stack, arguments.port, arguments.workers, arguments.folder)
    except (ServiceError, CommandError) as error:
        sys.exit(str(error))
    except DatabaseError as error:
        sys.exit(f"The database cannot be used. Check DATABASE_URL.\n{error}")


if __name__ == "__main__":
    main()
