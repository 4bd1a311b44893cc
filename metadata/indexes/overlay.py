"""Lays the documents that an index owes over it, for one caller: a transaction's own writes."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pyroaring import AbstractBitMap

from sluice.ingestion.models import Tenant
from sluice.metadata import feed
from sluice.metadata.filters.tree import Node
from sluice.metadata.indexes.base import Bucket, Found, KeyUse, Query, View
from sluice.metadata.indexes.combining import first_places, join_uses
from sluice.metadata.indexes.local.snapshots import BATCH, LocalView, Snapshot


def overlaid(view: View | None, tenant: Tenant, plan: feed.Plan) -> View:
    """`view` must leave out the documents in `plan.owed`. It is not asked if `plan.rebuild`."""
    snapshot = Snapshot.planned(None, plan)
    for numbers in feed.batches(plan.owed, BATCH, feed.deadline()):
        snapshot = snapshot.paid(tenant, numbers)
    own = LocalView(snapshot.parts, -1 if plan.ahead else plan.position.number)
    return own if view is None or plan.rebuild else _Overlaid(view, own)


class _Overlaid(View):
    def __init__(self, shared: View, own: View) -> None:
        self.shared, self.own, self.position = shared, own, own.position

    def find(self, query: Query) -> Found:
        # A term that is common in neither may be among the commonest of both.
        whole = replace(query, facet_limit=sys.maxsize)
        own = self.own.find(whole)
        shared = self.shared.find(whole if any(own.facets.values()) else query)
        return Found(
            count=shared.count + own.count,
            page=first_places([shared.page, own.page], query),
            facets={
                key: _join([*shared.facets[key], *own.facets[key]])[: query.facet_limit]
                for key in query.facets
            },
        )

    def numbers(self, tree: Node) -> AbstractBitMap:
        return self.shared.numbers(tree) | self.own.numbers(tree)

    def keys(self, tree: Node) -> Mapping[str, KeyUse]:
        return join_uses([*self.shared.keys(tree).items(), *self.own.keys(tree).items()])

    def present(self, keys: Collection[str], tree: Node) -> Collection[str]:
        return {*self.shared.present(keys, tree), *self.own.present(keys, tree)}


def _join(buckets: Sequence[Bucket]) -> list[Bucket]:
    joined: dict[tuple[str, str], Bucket] = {}
    for new in buckets:
        old = joined.get(new[:2], new._replace(documents=0))
        total, example = old.documents + new.documents, min(old.example, new.example)
        joined[new[:2]] = new._replace(documents=total, example=example)
    return sorted(joined.values(), key=Bucket.rank)
