"""Joins what was found in sets of documents that don't overlap."""

from collections.abc import Iterable, Sequence
from itertools import chain

from sluice.metadata.indexes.base import Extent, KeyUse, Place, Query


def first_places(pages: Sequence[Sequence[Place]], query: Query) -> Sequence[Place]:
    if len(pages) == 1:
        return pages[0]
    places = list(chain.from_iterable(pages))
    valued = sorted((each for each in places if each.value is not None), reverse=query.descending)
    others = sorted((each for each in places if each.value is None), reverse=query.descending)
    return (valued + others)[: query.limit]


def join_uses(uses: Iterable[tuple[str, KeyUse]]) -> dict[str, KeyUse]:
    joined: dict[str, KeyUse] = {}
    for key, use in uses:
        before = joined.get(key, KeyUse(0, {}))
        lanes = dict(before.lanes)
        for lane, new in use.lanes.items():
            old = lanes.get(lane, new._replace(documents=0))
            lanes[lane] = Extent(
                old.documents + new.documents,
                min(old.least, new.least),
                max(old.greatest, new.greatest),
            )
        joined[key] = KeyUse(before.documents + use.documents, lanes)
    return joined
