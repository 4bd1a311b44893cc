import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import Storage


class Bucket(Storage):
    """Like an object store, it has no `path()`, no `url()` and no real folders."""

    def _run(self, sql, *values):
        with closing(sqlite3.connect(settings.HOME / "bucket", timeout=30)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS blobs (name PRIMARY KEY, content, saved)")
            return store.execute(sql, values).fetchall()

    def _get(self, column, name):
        for [value] in self._run(f"SELECT {column} FROM blobs WHERE name = ?", name):
            return value
        raise FileNotFoundError(name)

    def _open(self, name, mode="rb"):
        return ContentFile(self._get("content", name), name)

    def _save(self, name, content):
        now = datetime.now(UTC).isoformat()
        self._run("INSERT INTO blobs VALUES (?, ?, ?)", name, b"".join(content.chunks()), now)
        return name

    def delete(self, name):
        self._run("DELETE FROM blobs WHERE name = ?", name)

    def exists(self, name):
        return bool(self._run("SELECT 1 FROM blobs WHERE name = ?", name))

    def size(self, name):
        return self._get("length(content)", name)

    def get_modified_time(self, name):
        return datetime.fromisoformat(self._get("saved", name))

    def listdir(self, path):
        prefix = path.rstrip("/") + "/"
        rows = self._run("SELECT name FROM blobs WHERE name GLOB ?", prefix + "*")
        parts = [name.removeprefix(prefix).partition("/") for [name] in rows]
        folders = sorted({first for first, slash, _ in parts if slash})
        return folders, [first for first, slash, _ in parts if not slash]
