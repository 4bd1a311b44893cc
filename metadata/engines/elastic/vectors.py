"""Vectors in records and in queries.

A script over bytes in doc values gives cosines on any engine, with no plug-in. Elasticsearch can
also pick the candidates from a graph, which is faster on a large tenant but approximate.
"""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sluice.ingestion.embedding import unpack
from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.cluster import PAGE, Cluster

if TYPE_CHECKING:
    from sluice.ingestion.embedding.base import Floats

MAX_DENSE_DIMENSIONS = 4096
MAX_REMEMBERED = 10_000

# The query comes as text, a character for each dimension, since a list's numbers would be boxed.
_ZERO = 0x4000
_PRECISION = 4000
_DOT = f"""
String probe = params.probe;
BytesRef vector = doc['vector'].value;
byte[] codes = vector.bytes;
int offset = vector.offset;
int length = probe.length();
if (vector.length != length) {{ return 0; }}
int dot = 0;
for (int i = 0; i < length; i++) {{ dot += codes[offset + i] * (probe.charAt(i) - {_ZERO}); }}
double cosine = dot * doc['scale'].value / {_PRECISION};
"""
SCORE = f"{_DOT} return cosine + 2;"  # a score may not be negative
COSINE = f"""
if (doc['embedder'].size() == 0 || doc['embedder'].value != params.embedder) {{ return null; }}
{_DOT} return cosine;
"""


class Vectors:
    def __init__(self, cluster: Cluster, *, approximate: bool) -> None:
        self.approximate = approximate
        self._cluster = cluster
        self._mapped: set[tuple[str, str]] = set()

    def fields(self, copy: str, embedder: str, packed: bytes) -> Json:
        from sluice.metadata.search.local.vectors import quantize

        [codes], [scale] = quantize(unpack(packed)[None])
        vector = base64.b64encode(codes.tobytes()).decode()
        fields = {"embedder": embedder, "vector": vector, "scale": float(scale)}
        # The engine refuses a vector of zeros, which has no direction.
        if codes.any() and (dense := self._dense_field(copy, len(codes))):
            fields[dense] = codes.tolist()
        return fields

    def cosine(self, embedder: str, vector: "Floats") -> Json:
        return {"script": {"source": COSINE, "params": _probe(vector) | {"embedder": embedder}}}

    def nearest(
        self, copy: str, embedder: str, vector: "Floats", allowed: Sequence[Json], depth: int
    ) -> Json:
        from sluice.metadata.search.local.vectors import quantize

        candidates = {"bool": {"filter": [{"term": {"embedder": embedder}}, *allowed]}}
        if vector.any() and (dense := self._dense_field(copy, len(vector))):
            return {
                "knn": {
                    "field": dense,
                    "query_vector": quantize(vector[None])[0][0].tolist(),
                    "k": depth,
                    "num_candidates": min(max(4 * depth, 200), PAGE),
                    "filter": candidates,  # applied during the search, not to its result
                }
            }
        script = {"source": SCORE, "params": _probe(vector)}
        return {"script_score": {"query": candidates, "script": script}}

    def _dense_field(self, copy: str, dimensions: int) -> str | None:
        """A `dense_vector` has a fixed length, so there is one for each length in use."""
        if not self.approximate or dimensions > MAX_DENSE_DIMENSIONS:
            return None
        name = f"dense_{dimensions}"
        if (copy, name) not in self._mapped:
            field = {
                "type": "dense_vector",
                "dims": dimensions,
                "element_type": "byte",
                "index": True,
                "similarity": "cosine",
            }
            self._cluster.request("PUT", f"/{copy}/_mapping", {"properties": {name: field}})
            if len(self._mapped) >= MAX_REMEMBERED:
                self._mapped.clear()
            self._mapped.add((copy, name))
        return name


def _probe(vector: "Floats") -> Json:
    units = (vector * _PRECISION).round() + _ZERO
    return {"probe": units.astype("<u2").tobytes().decode("utf-16-le")}
