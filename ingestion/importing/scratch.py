"""What an import must remember, in a temporary database, so that memory stays level."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from posixpath import splitext


def _key(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _folded(path: str) -> bytes:
    return _key(unicodedata.normalize("NFC", path).casefold())


class Scratch:
    def __init__(self) -> None:
        self.database = sqlite3.connect("")
        self.database.executescript(
            """
            CREATE TABLE claims (id BLOB PRIMARY KEY, row INTEGER) WITHOUT ROWID;
            CREATE TABLE files (path BLOB UNIQUE, listed INTEGER DEFAULT 0);
            CREATE TABLE spellings (spelling BLOB, rank INTEGER, path BLOB);
            CREATE INDEX by_spelling ON spellings (spelling, rank);
            """
        )

    def close(self) -> None:
        self.database.close()

    def claim(self, name: str, row: int) -> int | None:
        """The earlier row that has this name, if there is one."""
        run = self.database.execute
        if run("INSERT OR IGNORE INTO claims VALUES (?, ?)", (_key(name), row)).rowcount:
            return None
        return int(run("SELECT row FROM claims WHERE id = ?", (_key(name),)).fetchone()[0])

    def add_files(self, paths: Iterable[str]) -> int:
        total = 0
        for path in paths:
            total += 1
            raw, name = os.fsencode(path), path.rpartition("/")[2]
            self.database.execute("INSERT INTO files (path) VALUES (?)", (raw,))
            spellings = [path, name, splitext(path)[0], splitext(name)[0]]
            self.database.executemany(
                "INSERT INTO spellings VALUES (?, ?, ?)",
                [(_folded(spelling), rank, raw) for rank, spelling in enumerate(spellings)],
            )
        return total

    def find_files(self, name: str) -> list[str]:
        """The best matches: by path, else by name, else without extension; in any letter case."""
        found = self.database.execute(
            "SELECT rank, path FROM spellings WHERE spelling = ? ORDER BY rank LIMIT 100",
            (_folded(name),),
        ).fetchall()
        paths = [os.fsdecode(path) for rank, path in found if rank == found[0][0]]
        return [name] if name in paths else paths

    def mark_listed(self, path: str) -> None:
        self.database.execute("UPDATE files SET listed = 1 WHERE path = ?", (os.fsencode(path),))

    def unlisted_files(self) -> Iterator[str]:
        for (path,) in self.database.execute(
            "SELECT path FROM files WHERE NOT listed ORDER BY rowid"
        ):
            yield os.fsdecode(path)
