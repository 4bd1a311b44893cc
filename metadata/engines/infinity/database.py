"""The few calls of `infinity-sdk` that Sluice makes, with failures turned into its exceptions."""

import logging
import os
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured

from sluice.metadata.engines.stores import Gone, unreachable

logger = logging.getLogger("sluice.index")
T = TypeVar("T")

TABLE_EXISTS, NO_SUCH_TABLE, CONFLICT = 3017, 3022, 4002
MAX_INSERTED = 8192


def connect(host: str, port: int) -> Any:
    try:
        import infinity
        from infinity.common import NetworkAddress
    except ImportError as error:
        raise ImproperlyConfigured("SLUICE['INDEX'] needs the package infinity-sdk.") from error
    return infinity.connect(NetworkAddress(host, port), logger)


class Database:
    def __init__(self, host: str, port: int, name: str) -> None:
        self._host, self._port, self._name = host, port, name
        self._local = threading.local()  # a connection serves one thread of one process

    def tables(self) -> Collection[str]:
        return self._call(lambda database: list(database.list_tables().table_names)) or []

    def create(self, table: str, columns: Mapping[str, str]) -> None:
        described = {name: {"type": type_} for name, type_ in columns.items()}
        self._call(lambda database: database.create_table(table, described), TABLE_EXISTS)

    def drop(self, table: str) -> None:
        self._call(lambda database: database.drop_table(table), NO_SUCH_TABLE)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        def insert(database: Any) -> None:
            opened = database.get_table(table)
            for start in range(0, len(rows), MAX_INSERTED):
                opened.insert(rows[start : start + MAX_INSERTED])

        self._call(insert)

    def discard(self, table: str, condition: str) -> None:
        """For rows that no reader uses any more. Two that delete the same row conflict."""
        self._call(lambda database: database.get_table(table).delete(condition), CONFLICT)

    def select(self, table: str, columns: Sequence[str], condition: str) -> list[list[Any]]:
        """A list for each column, all from one snapshot."""
        found = self._call(
            lambda database: (
                database.get_table(table).output(list(columns)).filter(condition).to_result()[0]
            )
        )
        return [found[column] if found else [] for column in columns]

    def _call(self, call: Callable[[Any], T], tolerated: int | None = None) -> T | None:
        try:
            if getattr(self._local, "process", None) != os.getpid():
                self._local.connection = connect(self._host, self._port)
                self._local.database = self._local.connection.get_database(self._name)
                self._local.process = os.getpid()
            return call(self._local.database)
        except ImproperlyConfigured:
            raise
        except Exception as error:  # the SDK's, Thrift's and the socket's share no base class
            code = getattr(error, "error_code", None)
            if code and code == tolerated:
                return None
            if code == NO_SUCH_TABLE:
                raise Gone from error
            self._local.process = None
            logger.warning("Infinity failed: %s %s", type(error).__name__, code or "")
            raise unreachable(
                f"answered with error {code}" if code else "can't be reached"
            ) from error
