"""Infinity has no join, so it picks the rows, and they are combined as the local index would."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from pyroaring import AbstractBitMap

from sluice.metadata.engines.infinity.database import Database
from sluice.metadata.engines.infinity.rows import COLUMNS, SEAL, TOMBSTONE, decode, needed
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes.base import Found, KeyUse, Query, View
from sluice.metadata.indexes.local.building import pack
from sluice.metadata.indexes.local.snapshots import LocalView


class InfinityView(View):
    def __init__(self, database: Database, table: str, without: AbstractBitMap) -> None:
        self._database, self._table, self._without = database, table, without

    def find(self, query: Query) -> Found:
        keys = [*query.facets, *([] if query.order_by is None else [query.order_by])]
        return self._fetch(needed(query.tree, keys)).find(query)

    def numbers(self, tree: Node) -> AbstractBitMap:
        return self._fetch(needed(tree)).numbers(tree)

    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        return self._fetch(needed(tree, all_keys=True)).keys(tree)

    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        return self._fetch(needed(tree, keys)).present(keys, tree)

    def _fetch(self, condition: str) -> View:
        """Seals and terms come in one statement, so that no write falls between them."""
        newest: dict[int, tuple[int, int, int]] = {}
        terms = []
        for row in zip(*self._database.select(self._table, list(COLUMNS), condition), strict=True):
            number, stamp, batch, slot, _ = row
            if slot not in (SEAL, TOMBSTONE):
                terms.append(row)
            elif number not in newest or newest[number] < (stamp, batch, slot):
                newest[number] = stamp, batch, slot
        numbers = sorted(
            n for n, seal in newest.items() if seal[2] == SEAL and n not in self._without
        )
        places = {(number, newest[number][1]): at for at, number in enumerate(numbers)}
        holders: dict[str, set[int]] = defaultdict(set)
        for number, _, batch, _, term in terms:
            if (at := places.get((number, batch))) is not None:
                holders[term].add(at)
        columns: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(dict)
        for encoded, documents in holders.items():
            key, lane, term = decode(encoded)
            columns[key, lane][term] = documents
        return LocalView([pack(numbers, columns)] if numbers else [], self.position)
