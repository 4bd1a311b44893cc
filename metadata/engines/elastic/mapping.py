"""The one mapping, of every tenant's index on either engine."""

from django_elasticsearch_dsl import Document, fields
from elasticsearch.dsl import Binary, MetaField

from sluice.metadata.engines.elastic.clients import Json
from sluice.metadata.engines.elastic.entries import MARKS, OTHER_LANES, SLOTS, WHOLE
from sluice.metadata.search.index import K1, B

SETTINGS = {
    "number_of_shards": 1,  # facets, their counts and term statistics are exact only on one
    "max_terms_count": 2**31 - 1,
    "similarity": {"default": {"type": "BM25", "k1": K1, "b": B}},
}


class Record(Document):  # type: ignore[misc]
    """A document, a passage, a deleted document's tombstone, or the index's progress.

    It is never registered: the registry would index on `save()`, and into one fixed index.
    """

    kind = fields.KeywordField(doc_values=False)
    number = fields.LongField()
    values = fields.ObjectField(
        properties={
            **{slot: fields.KeywordField() for slot in (*SLOTS, MARKS)},
            OTHER_LANES: fields.KeywordField(doc_values=False),
            WHOLE: Binary(doc_values=True),
        }
    )

    passage = fields.LongField()
    stamp = fields.LongField(index=False)
    title = fields.LongField(index=False)  # a hash of the document's name, which `words` include
    words = fields.TextField(analyzer="whitespace", index_options="freqs")
    embedder = fields.KeywordField()
    vector = Binary(doc_values=True)  # a byte for each dimension
    scale = fields.FloatField(index=False)

    progress = fields.ObjectField(enabled=False)

    class Meta:
        dynamic = MetaField("strict")


def mappings() -> Json:
    described: Json = Record._doc_type.mapping.to_dict()
    return described
