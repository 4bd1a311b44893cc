"""A tenant's index at one moment. It never changes, so threads need no lock to read it."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyroaring import BitMap

from sluice.ingestion.models import Tenant
from sluice.metadata.feed import Plan, Progress
from sluice.metadata.filters.tree import EVERYTHING, Node
from sluice.metadata.indexes.base import Found, KeyUse, Query, View
from sluice.metadata.indexes.combining import first_places, join_uses
from sluice.metadata.indexes.local.building import build, compact
from sluice.metadata.indexes.local.counting import Matched, facet, key_uses
from sluice.metadata.indexes.local.matching import match
from sluice.metadata.indexes.local.paging import page, windows
from sluice.metadata.indexes.local.parts import Part
from sluice.metadata.indexes.local.strings import Array
from sluice.metadata.indexes.records import records

BATCH = 2000
# Visiting a small part costs a filter a tenth of what merging it would.
LOOSE_PARTS = 4
# While more are to come, parts are merged 16 at a time.
LAZILY = 1 / 15


@dataclass(frozen=True)
class Snapshot(Progress):
    parts: Sequence[Part] = ()
    unsaved: int = 0  # documents read since it was loaded or saved

    @classmethod
    def planned(cls, old: "Snapshot | None", plan: Plan) -> "Snapshot":
        if old is None or plan.rebuild:
            return cls(plan.position, plan.owed)
        return cls(plan.position, plan.owed, old.parts, old.unsaved)

    def paid(self, tenant: Tenant, numbers: Sequence[int]) -> "Snapshot":
        """With these documents read again. Only parts that are in memory alone are merged."""
        parts = [rest for part in self.parts if (rest := part.without(numbers)).count]
        fresh = [part for part in parts if not part.file]
        if found := records(tenant, numbers):
            fresh.append(build(found))
        owed = self.owed - BitMap(numbers)
        if len(fresh) > LOOSE_PARTS:
            fresh = compact(fresh, LAZILY if owed else 4)
        parts = [part for part in parts if part.file] + fresh
        return replace(self, owed=owed, parts=parts, unsaved=self.unsaved + len(numbers))

    @property
    def size(self) -> int:
        return sum(len(part.segment.buffer) for part in self.parts)


class LocalView(View):
    def __init__(self, parts: Sequence[Part], position: int) -> None:
        self.parts, self.position = parts, position

    def find(self, query: Query) -> Found:
        matched = self._match(query.tree)
        places = [page(segment, mask, query) for segment, mask in matched if query.limit]
        return Found(
            count=sum(int(np.count_nonzero(mask)) for _, mask in matched),
            page=first_places(places, query),
            facets={key: facet(matched, key, query.facet_limit) for key in query.facets},
        )

    def numbers(self, tree: Node) -> BitMap:
        found = BitMap()
        for segment, mask in self._match(tree):
            found |= BitMap(array("I", segment.numbers.compress(mask).tobytes()))
        return found

    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        return join_uses(use for pair in self._match(tree) for use in key_uses(*pair))

    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        missing = set(keys)
        for part in self.parts:
            if not missing:
                break
            mask = part.alive if tree == EVERYTHING else match(part, tree)
            if mask is None and tree != EVERYTHING:
                continue
            for key in list(missing):
                if any(_meets(mask, postings) for postings in part.segment.under(key)):
                    missing.discard(key)
        return set(keys) - missing

    def _match(self, tree: Node) -> Matched:
        masks = ((part.segment, match(part, tree)) for part in self.parts)
        return [(segment, mask) for segment, mask in masks if mask is not None]


def _meets(mask: Array | None, postings: Array) -> bool:
    return mask is None or any(mask.take(window).any() for _, window in windows(postings))
