"""An index of the cluster for each copy, and an alias for each tenant."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from uuid import UUID

from pyroaring import AbstractBitMap

from sluice.ingestion.models import Tenant
from sluice.metadata.engines.elastic.clients import Client, Json, Refusal
from sluice.metadata.engines.elastic.cluster import Action, Cluster, bulk_bodies, writing_alias
from sluice.metadata.engines.elastic.entries import laid_out, layout_version
from sluice.metadata.engines.elastic.passages import PassageWriter
from sluice.metadata.engines.elastic.vectors import Vectors
from sluice.metadata.engines.elastic.views import ElasticView
from sluice.metadata.engines.stores import Gone, Saved, Store, unreachable
from sluice.metadata.feed import Kind
from sluice.metadata.indexes.base import View
from sluice.metadata.indexes.records import readings
from sluice.metadata.search.analysis import get_analyzer

CONFLICT = 409


class ElasticStore(Store):
    kinds = ("documents", "passages")

    def __init__(
        self, client: Client, prefix: str | None, settings: Mapping[str, Any], *, approximate: bool
    ) -> None:
        super().__init__(prefix)
        self.cluster = Cluster(client)
        self.vectors = Vectors(self.cluster, approximate=approximate)
        self._settings = settings

    def version(self, kind: Kind) -> str:
        if kind == "documents":
            return layout_version()
        return f"{layout_version()} {get_analyzer().name} {self.vectors.approximate}"

    def load(self, uuid: UUID, kind: Kind) -> tuple[str, Saved | None] | None:
        try:
            found = self.cluster.get(self.name_of(uuid), kind)
        except Gone:
            return None
        saved = Saved.from_json(found["_source"]["progress"]) if found["found"] else None
        return found["_index"], saved

    def save(self, copy: str, kind: Kind, saved: Saved) -> None:
        action = _versioned(kind, saved.rank, {"progress": saved.as_json()})
        self.cluster.bulk(copy, bulk_bodies([action]), [CONFLICT])

    def write(
        self, copy: str, kind: Kind, tenant: Tenant, batches: Iterator[list[int]], stamp: int
    ) -> Iterator[list[int]]:
        if kind == "passages":
            return PassageWriter(self.cluster, self.vectors, copy, tenant, stamp).write(batches)
        return self._write_documents(copy, tenant, batches, stamp)

    def show(self, copy: str) -> None:
        self.cluster.refresh(copy)

    def view(self, copy: str, without: AbstractBitMap) -> View:
        return ElasticView(self.cluster, copy, without)

    def create(self, copy: str) -> None:
        from sluice.metadata.engines.elastic.mapping import SETTINGS, mappings

        # A replica on a cluster of one node would count against the shard limit for nothing.
        replicas: Json = {"number_of_replicas": 0, "auto_expand_replicas": "0-1"}
        if "number_of_replicas" in self._settings:
            replicas = {}
        body = {
            "settings": {**replicas, **self._settings, **SETTINGS},
            "mappings": mappings(),
            "aliases": {writing_alias(copy): {}},
        }
        self.cluster.request("PUT", f"/{copy}", body)

    def publish(self, uuid: UUID, copy: str, instead_of: str | None) -> None:
        # An alias can have only one write index, so of two that publish at once, one is refused.
        alias = {"index": copy, "alias": self.name_of(uuid), "is_write_index": True}
        actions: list[Json] = [{"add": alias}]
        if instead_of:
            actions.insert(0, {"remove_index": {"index": instead_of}})
        try:
            self.cluster.client.request("POST", "/_aliases", {"actions": actions})
        except Refusal as refusal:
            if "more than one write index" in str(refusal):
                raise Gone from refusal
            raise self.cluster.failure(refusal) from refusal

    def remove(self, copy: str) -> None:
        with suppress(Gone):
            self.cluster.request("DELETE", f"/{copy}")

    def copies(self, start: str) -> Collection[str]:
        return list(self.cluster.request("GET", f"/{start}*/_alias"))

    def check(self) -> None:
        if self.cluster.request("GET", f"/_cluster/health/{self.prefix}_*")["status"] == "red":
            raise unreachable("has indexes that are not ready")

    def _write_documents(
        self, copy: str, tenant: Tenant, batches: Iterator[list[int]], stamp: int
    ) -> Iterator[list[int]]:
        """Reads the next batch while the engine indexes the last."""
        sent: list[tuple[Future[list[str]], list[int]]] = []
        with ThreadPoolExecutor(1, "sluice-bulk") as sender:
            for batch in batches:
                bodies = list(bulk_bodies(document_actions(tenant, batch, stamp)))
                sent.append((sender.submit(self.cluster.bulk, copy, bodies, [CONFLICT]), batch))
                if len(sent) > 1:
                    yield _awaited(*sent.pop(0))
            for last in sent:
                yield _awaited(*last)


def document_actions(tenant: Tenant, numbers: list[int], stamp: int) -> Iterator[Action]:
    deleted = set(numbers)
    for number, values in laid_out(readings(tenant, numbers)):
        deleted.remove(number)
        record = {"kind": "document", "number": number, "values": values}
        yield _versioned(str(number), stamp, record)
    # The engine forgets the version of a deleted record after a minute, and a writer that had
    # stalled for longer would bring the document back. An empty record keeps it.
    for number in deleted:
        yield _versioned(str(number), stamp, {})


def _versioned(id_: str, version: int, record: Json) -> Action:
    return "index", {"_id": id_, "version": version, "version_type": "external_gte"}, record


def _awaited(sending: Future[list[str]], batch: list[int]) -> list[int]:
    sending.result()
    return batch
