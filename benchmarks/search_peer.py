"""The same passages in OpenSearch, set up as someone would who used it directly."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from opensearchpy import OpenSearch, helpers

from sluice.ingestion.embedding import unpack
from sluice.ingestion.embedding.base import Floats
from sluice.ingestion.models import Passage, Tenant
from sluice.metadata.search.local.vectors import quantize

MAPPINGS = {
    "_source": {"excludes": ["codes"]},
    "dynamic_templates": [{"keys": {"path_match": "metadata.*", "mapping": {"type": "keyword"}}}],
    "properties": {
        "text": {"type": "text", "analyzer": "english"},
        "codes": {"type": "binary", "doc_values": True},
        "scale": {"type": "float"},
    },
}
# conda-forge's OpenSearch has no k-NN plug-in. Bytes against a string is Painless's quickest way.
HYBRID = """
    BytesRef v = doc['codes'].value; byte[] codes = v.bytes; int at = v.offset; int dot = 0;
    String q = params.codes;
    for (int i = 0; i < q.length(); i++) { dot += ((int) q.charAt(i) - 256) * codes[at + i]; }
    return 1 + dot * doc['scale'].value * params.scale + _score / 40;
"""


class Peer:
    def __init__(self, url: str, tenant: Tenant) -> None:
        self.client = OpenSearch(url, timeout=600)
        self.index = f"search-benchmark-{tenant.uuid}"
        rows = Passage.objects.filter(version__document__tenant=tenant)
        if self.client.indices.exists(index=self.index):
            if self.client.count(index=self.index)["count"] == rows.count():
                return
            self.client.indices.delete(index=self.index)
        settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
        self.client.indices.create(
            index=self.index, body={"settings": settings, "mappings": MAPPINGS}
        )
        columns = rows.values_list("text", "vector", "version__document__metadata")
        helpers.bulk(self.client, (self._entry(*row) for row in columns.iterator()))
        self.client.indices.forcemerge(index=self.index, max_num_segments=1)
        self.client.indices.refresh(index=self.index)

    def _entry(self, text: str, vector: bytes, metadata: Mapping[str, Any]) -> dict[str, Any]:
        codes, scales = quantize(unpack(vector)[None])
        source = {"text": text, "metadata": metadata, "scale": float(scales[0])}
        return {"_index": self.index, "_source": source | {"codes": b64encode(codes).decode()}}

    def search(self, text: str, where: Mapping[str, Any] | None, vector: "Floats | None") -> Any:
        terms = [{"term": {f"metadata.{where['key']}": where["value"]}}] if where else []
        match = {"match": {"text": text}}
        query: dict[str, Any] = {"bool": {"must": match, "filter": terms}}
        if vector is not None:
            codes, scales = quantize(vector[None])
            letters = "".join(chr(code + 256) for code in codes[0].tolist())
            query = {
                "script_score": {
                    "query": {"bool": {"should": match, "filter": terms or {"match_all": {}}}},
                    "script": {
                        "source": HYBRID,
                        "params": {"codes": letters, "scale": float(scales[0])},
                    },
                }
            }
        body = {"query": query, "size": 10, "track_total_hits": False}
        return self.client.search(index=self.index, body=body)["hits"]["hits"]
