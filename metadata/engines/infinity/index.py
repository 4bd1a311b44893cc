"""The backend `infinity`: a table for each copy, and one that says which copies are published."""

import json
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from uuid import UUID

from pyroaring import AbstractBitMap

from sluice.ingestion.models import Tenant
from sluice.metadata.engines.infinity.database import Database
from sluice.metadata.engines.infinity.rows import (
    COLUMNS,
    PROGRESS,
    SEAL,
    TOMBSTONE,
    encode,
    one_of,
    slot_of,
)
from sluice.metadata.engines.infinity.views import InfinityView
from sluice.metadata.engines.shared import SharedIndex
from sluice.metadata.engines.stores import Gone, Saved, Store
from sluice.metadata.feed import Kind
from sluice.metadata.indexes.base import View, reading_version
from sluice.metadata.indexes.records import readings


class InfinityIndex(SharedIndex):
    def __init__(
        self,
        *,
        host: str,
        port: int = 23817,
        database: str = "default_db",
        prefix: str | None = None,
    ) -> None:
        super().__init__(InfinityStore(Database(host, port, database), prefix))


class InfinityStore(Store):
    def __init__(self, database: Database, prefix: str | None) -> None:
        super().__init__(prefix)
        self.database = database
        self._published = f"{self.prefix}_published"

    def version(self, kind: Kind) -> str:
        return f"1 {reading_version()}"

    def load(self, uuid: UUID, kind: Kind) -> tuple[str, Saved | None] | None:
        for _, copy in self._publications(uuid)[-1:]:
            try:
                ranks, saved = self.database.select(copy, ["stamp", "term"], f"slot = {PROGRESS}")
            except Gone:
                return copy, None
            best = max(zip(ranks, saved, strict=True), default=None)
            return copy, Saved.from_json(json.loads(best[1])) if best else None
        return None

    def save(self, copy: str, kind: Kind, saved: Saved) -> None:
        self.database.insert(copy, [_row(0, saved.rank, 0, PROGRESS, json.dumps(saved.as_json()))])
        self.database.discard(copy, f"slot = {PROGRESS} and stamp < {saved.rank}")

    def write(
        self, copy: str, kind: Kind, tenant: Tenant, batches: Iterator[list[int]], stamp: int
    ) -> Iterator[list[int]]:
        for numbers in batches:
            batch = secrets.randbits(62)
            found = dict(readings(tenant, numbers))
            rows = [
                _row(number, stamp, batch, slot_of(key), encode(key, lane, term))
                for number, reading in found.items()
                for (key, lane), terms in reading.items()
                for term in terms
            ]
            rows += [_row(n, stamp, batch, SEAL if n in found else TOMBSTONE, "-") for n in numbers]
            self.database.insert(copy, rows)
            self.database.discard(copy, f"stamp < {stamp} and {one_of('number', numbers)}")
            yield numbers

    def show(self, copy: str) -> None:
        """What Infinity has accepted is visible."""

    def view(self, copy: str, without: AbstractBitMap) -> View:
        return InfinityView(self.database, copy, without)

    def create(self, copy: str) -> None:
        self.database.create(
            self._published, {"owner": "varchar", "turn": "int64", "name": "varchar"}
        )
        self.database.create(copy, COLUMNS)

    def publish(self, uuid: UUID, copy: str, instead_of: str | None) -> None:
        """Nothing is unique in Infinity, so all who publish at once agree on the greatest."""
        earlier = self._publications(uuid)
        if (earlier[-1][1] if earlier else None) != instead_of:
            raise Gone
        turn = earlier[-1][0] + 1 if earlier else 0
        self.database.insert(self._published, [{"owner": uuid.hex, "turn": turn, "name": copy}])
        losers = [name for _, name in self._publications(uuid)[:-1]]
        for loser in losers:
            self.remove(loser)
        if copy in losers:
            raise Gone

    def remove(self, copy: str) -> None:
        self.database.drop(copy)
        with suppress(Gone):
            self.database.discard(self._published, f"name = '{copy}'")

    def copies(self, start: str) -> Collection[str]:
        return [table for table in self.database.tables() if table.startswith(start)]

    def check(self) -> None:
        self.database.tables()

    def _publications(self, uuid: UUID) -> list[tuple[int, str]]:
        try:
            found = self.database.select(self._published, ["turn", "name"], f"owner = '{uuid.hex}'")
        except Gone:
            return []
        return sorted(zip(*found, strict=True))


def _row(*values: int | str) -> dict[str, int | str]:
    return dict(zip(COLUMNS, values, strict=True))
