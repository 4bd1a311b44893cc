"""Requests to the cluster, with every way in which one can fail turned into an exception."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import orjson

from sluice.ingestion.errors import Unavailable
from sluice.metadata.engines.elastic.clients import Client, Json, Refusal
from sluice.metadata.engines.stores import Gone, unreachable

logger = logging.getLogger("sluice.index")

PAGE = 10_000
BULK_BYTES = 8 * 1024 * 1024
NO_INDEX = "index_not_found_exception"
NO_SHARD = 503
PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)  # seconds
Action = tuple[str, Json, Json | None]  # the verb, its options and its body


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client

    def request(
        self, method: str, path: str, body: Json | bytes | None = None, **params: Any
    ) -> Json:
        return self._patiently(lambda: self.client.request(method, path, body, **params))

    def get(self, alias: str, id_: str) -> Json:
        def ask() -> Json:
            found: Json = self.client.request("POST", f"/{alias}/_mget", {"ids": [id_]})["docs"][0]
            if "error" in found:
                raise Refusal(NO_SHARD, found["error"])
            return found

        return self._patiently(ask)

    def _patiently(self, ask: Callable[[], Json]) -> Json:
        """An index that is being replaced loses its shard a moment before it is known as gone."""
        pauses = iter(PAUSES)
        while True:
            try:
                return ask()
            except Refusal as refusal:
                may_pass = refusal.status == NO_SHARD and refusal.kind != NO_INDEX
                if not (may_pass and (pause := next(pauses, 0))):
                    raise self.failure(refusal) from refusal
            time.sleep(pause)

    def failure(self, refusal: Refusal) -> Unavailable:
        if refusal.kind == NO_INDEX:
            return Gone()
        logger.warning("%s failed: %s", self.client.name, refusal)
        if "maximum" in str(refusal) and "shards open" in str(refusal):
            return Unavailable(
                f"{self.client.name} is at its shard limit, so this tenant can't get an index. "
                "Raise cluster.max_shards_per_node, or add a node.",
                code="index_limit",
                retry_after=60,
            )
        if not refusal.status:
            return unreachable("can't be reached")
        return unreachable(f"answered with status {refusal.status}")

    def search(self, copy: str, body: Json) -> Json:
        body = {"_source": False, "track_total_hits": False} | body
        reply = self.request("POST", f"/{copy}/_search", body, allow_partial_search_results="false")
        if reply["timed_out"]:
            raise unreachable("gave only part of an answer")
        return reply

    def finds_any(self, copy: str, query: Json) -> bool:
        body = {"query": query, "size": 0, "terminate_after": 1, "track_total_hits": True}
        return bool(self.search(copy, body)["hits"]["total"]["value"])

    def hits(self, copy: str, body: Json, size: int | None = None) -> Iterator[Json]:
        """Past the engine's limit of 10,000. The body's `sort` must have no ties."""
        while size is None or size > 0:
            wanted = PAGE if size is None else min(size, PAGE)
            hits = self.search(copy, body | {"size": wanted})["hits"]["hits"]
            yield from hits
            if len(hits) < wanted:
                return
            body = body | {"search_after": hits[-1]["sort"]}
            size = size and size - wanted

    def buckets(
        self, copy: str, query: Json, field: str, *, after: str = "", each: Json | None = None
    ) -> Iterator[Json]:
        """Every value of the field in order, as a terms aggregation would give it."""
        composite: Json = {"size": PAGE, "sources": [{"value": {"terms": {"field": field}}}]}
        if after:
            composite["after"] = {"value": after}
        while True:
            aggregation = {"composite": composite} | ({"aggs": each} if each else {})
            body = {"size": 0, "query": query, "aggs": {"all": aggregation}}
            found = self.search(copy, body)["aggregations"]["all"]
            yield from (bucket | {"key": bucket["key"]["value"]} for bucket in found["buckets"])
            if len(found["buckets"]) < PAGE:
                return
            composite = composite | {"after": found["after_key"]}

    def refresh(self, copy: str) -> None:
        def ask() -> Json:
            shards: Json = self.client.request("POST", f"/{copy}/_refresh")["_shards"]
            if shards["failed"] or not shards["successful"]:
                raise Refusal(NO_SHARD, shards)
            return shards

        self._patiently(ask)

    def bulk(self, copy: str, bodies: Iterable[bytes], tolerated: Collection[int]) -> list[str]:
        """Checks every item. Gives the ids of those that failed with a tolerated status."""
        failed = []
        for body in bodies:
            reply = self.request(
                "POST",
                f"/{writing_alias(copy)}/_bulk",
                body,
                filter_path="errors,items.*._id,items.*.status,items.*.error",
            )
            for item in reply["items"] if reply["errors"] else ():
                [outcome] = item.values()
                if "error" in outcome:
                    refusal = Refusal(outcome["status"], outcome["error"])
                    if refusal.status not in tolerated or refusal.kind == NO_INDEX:
                        raise self.failure(refusal)
                    failed.append(outcome["_id"])
        return failed


def writing_alias(copy: str) -> str:
    """A write to a dropped index would create it again, unmapped. One to an alias can't."""
    return f"{copy}_w"


def bulk_bodies(actions: Iterable[Action]) -> Iterator[bytes]:
    lines: list[bytes] = []
    size = 0
    for verb, options, body in actions:
        if body is None:
            lines.append(orjson.dumps({verb: options}))
        else:
            lines += orjson.dumps({verb: options | {"require_alias": True}}), orjson.dumps(body)
        size += len(lines[-1])
        if size >= BULK_BYTES:
            yield _joined(lines)
            lines, size = [], 0
    if lines:
        yield _joined(lines)


def _joined(lines: Sequence[bytes]) -> bytes:
    return b"\n".join([*lines, b""])
