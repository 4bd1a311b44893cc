"""Finds a program on PATH, or installs it from conda-forge into the user's cache."""

import asyncio
import hashlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from project.home import cache


class ServiceError(Exception):
    """A program could not be found or started."""


def find(*names: str, package: str) -> Path:
    """The first of `names` on PATH, or else the first of them from conda-forge's `package`."""
    for name in names:
        if found := shutil.which(name):
            return Path(found)
    return install(package) / "bin" / names[0]


def install(package: str) -> Path:
    """The folder where `package`, a conda match spec, is installed."""
    name = package.split()[0]
    prefix = cache() / f"{name}-{hashlib.sha256(package.encode()).hexdigest()[:8]}"
    finished = prefix / ".installed"
    with FileLock(f"{prefix}.lock"):
        if not finished.exists():
            print(f"Installing {name} from conda-forge into {prefix}", file=sys.stderr)
            try:
                with ThreadPoolExecutor() as thread:  # in tests, Playwright has this one's loop
                    thread.submit(asyncio.run, _download(package, prefix)).result()
            except Exception as error:  # rattler's errors share no base class
                raise ServiceError(
                    f"{name} is not on PATH, and installing it from conda-forge failed: {error}"
                ) from error
            finished.touch()
    return prefix


async def _download(package: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)
