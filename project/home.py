"""Where the ready site keeps things. Nothing here needs Django."""

import contextlib
import hashlib
import os
import secrets
import tempfile
from pathlib import Path
from urllib.parse import quote

CHECKOUT = Path(__file__).resolve().parent.parent
MAX_SOCKET_PATH = 100  # the kernel's limit is 104 bytes on macOS and 108 on Linux


def home() -> Path:
    """The folder with all of the site's data, which only its owner may enter."""
    folder = Path(os.environ.get("SLUICE_HOME") or CHECKOUT / ".sluice").expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache() -> Path:
    """The user's folder for downloaded programs."""
    if os.geteuid() == 0:
        # Root runs PostgreSQL and OpenSearch as `nobody`, who cannot enter root's home.
        folder = Path("/var/cache/sluice")
    else:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluice"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    file = folder / "secret-key"
    if not file.exists():
        # Renaming would let two first starts disagree; a link is made only once, and whole.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, file)
    return file.read_text().strip()


def redis_socket(folder: Path) -> Path:
    socket = folder / "redis.sock"
    if len(bytes(socket)) <= MAX_SOCKET_PATH:
        return socket
    return cache() / f"{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.sock"


def redis_url(folder: Path) -> str:
    """The address of the private Redis that belongs to `folder`."""
    return f"unix://{quote(str(redis_socket(folder)))}"
