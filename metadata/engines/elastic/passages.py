"""Writes passages. Each carries its document's values, so that a search filters before it ranks."""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence

from django.db.models import F

from sluice.ingestion.models import Passage, Tenant
from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.cluster import Action, Cluster, bulk_bodies
from sluice.metadata.engines.elastic.entries import laid_out
from sluice.metadata.engines.elastic.queries import numbered, of_kind
from sluice.metadata.engines.elastic.vectors import Vectors
from sluice.metadata.indexes.records import readings
from sluice.metadata.search.records import passage_records

MISSING, CONFLICT = 404, 409
UNLESS_NEWER = """
if (ctx._source.stamp > params.fields.stamp) { ctx.op = 'noop'; }
else { ctx._source.putAll(params.fields); }
"""


class PassageWriter:
    def __init__(
        self, cluster: Cluster, vectors: Vectors, copy: str, tenant: Tenant, stamp: int
    ) -> None:
        self._cluster, self._vectors, self._copy = cluster, vectors, copy
        self._tenant, self._stamp = tenant, stamp

    def write(self, batches: Iterator[list[int]]) -> Iterator[list[int]]:
        self._cluster.refresh(self._copy)
        holds_any = self._cluster.finds_any(self._copy, of_kind("passage"))
        for batch in batches:
            self._write(batch, self._held(batch) if holds_any else {})
            yield batch

    def _write(self, numbers: list[int], held: Mapping[str, Json]) -> None:
        published = list(self._published(numbers))
        owners = sorted({number for _, number, _ in published})
        shared = {
            number: {"stamp": self._stamp, "values": values}
            for number, values in laid_out(readings(self._tenant, owners))
        }
        wanted: dict[str, int] = {}
        unchanged = set()
        for passage, number, name in published:
            if number not in shared:  # deleted just now
                continue
            title = shared[number]["title"] = zlib.crc32(name.encode())
            wanted[id_ := f"p{passage}"] = number
            if id_ in held and held[id_]["fields"]["title"] == [title]:
                unchanged.add(id_)

        # Where only the metadata can have changed, no text or vector is read or sent.
        patches = (_update(id_, shared[wanted[id_]]) for id_ in unchanged)
        unchanged.difference_update(self._send(patches, [MISSING]))

        whole = {id_: number for id_, number in wanted.items() if id_ not in unchanged}
        fresh = (("create", {"_id": id_}, record) for id_, record in self._records(whole, shared))
        taken = {id_: whole[id_] for id_ in self._send(fresh, [CONFLICT])}
        self._send((_update(*each, upsert=True) for each in self._records(taken, shared)), [])

        # Last, so that a search meanwhile finds the old passages or the new, never neither.
        outdated: Iterator[Action] = (
            ("delete", {"_id": id_} | _if_unchanged(hit), None)
            for id_, hit in held.items()
            if id_ not in wanted and hit["fields"]["stamp"][0] <= self._stamp
        )
        self._send(outdated, [CONFLICT])

    def _held(self, numbers: Sequence[int]) -> dict[str, Json]:
        body = {
            "query": of_kind("passage", numbered(numbers)),
            "sort": ["passage"],
            "docvalue_fields": ["stamp", "title"],
            "seq_no_primary_term": True,
            "stored_fields": "_none_",
        }
        return {f"p{hit['sort'][0]}": hit for hit in self._cluster.hits(self._copy, body)}

    def _published(self, numbers: Sequence[int]) -> Iterator[tuple[int, int, str]]:
        yield from Passage.objects.filter(
            version__document__tenant=self._tenant,
            version__document__number__in=numbers,
            version__document__published=F("version"),
        ).values_list("id", "version__document__number", "version__document__name")

    def _records(
        self, wanted: Mapping[str, int], shared: Mapping[int, Json]
    ) -> Iterator[tuple[str, Json]]:
        for passage in passage_records(self._tenant, set(wanted.values())):
            if (id_ := f"p{passage.id}") in wanted:
                record = shared[passage.number] | {
                    "kind": "passage",
                    "number": passage.number,
                    "passage": passage.id,
                    "words": " ".join(passage.terms),
                }
                if passage.vector:
                    record |= self._vectors.fields(self._copy, passage.embedder, passage.vector)
                yield id_, record

    def _send(self, actions: Iterator[Action], tolerated: Collection[int]) -> list[str]:
        return self._cluster.bulk(self._copy, bulk_bodies(actions), tolerated)


def _update(id_: str, fields: Json, *, upsert: bool = False) -> Action:
    body: Json = {"script": {"source": UNLESS_NEWER, "params": {"fields": fields}}}
    return (
        "update",
        {"_id": id_, "retry_on_conflict": 5},
        body | ({"upsert": fields} if upsert else {}),
    )


def _if_unchanged(hit: Json) -> Json:
    return {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
