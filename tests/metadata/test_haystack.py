"""The filter tests that haystack-ai publishes for its document stores, through a thin adapter."""

import os

import pytest

from sluice.ingestion.errors import Invalid
from tests.metadata.shelves import Shelf

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"  # read on import
published = pytest.importorskip("haystack.testing.document_store")

# Where Sluice differs on purpose, as docs/metadata.md lists, and what the test then raises
DIFFERENCES = {
    "_with_none": ("A null value is refused.", published.FilterError),
    "_with_string": ("A number written as text is a number.", pytest.fail.Exception),
    "_non_list_iterable": ("From Python, a tuple is a list.", pytest.fail.Exception),
}


def translate(sent):
    if "conditions" in sent and "operator" in sent:
        inner = [translate(each) for each in sent["conditions"]]
        return {"not": {"and": inner}} if sent["operator"] == "NOT" else {sent["operator"]: inner}
    renamed = {{"field": "key", "operator": "op"}.get(name, name): sent[name] for name in sent}
    return renamed | ({"key": sent["field"].removeprefix("meta.")} if "field" in sent else {})


class Store:
    def __init__(self, shelf):
        self.shelf, self.documents = shelf, {}

    def write_documents(self, documents):
        self.documents |= {document.id: document for document in documents}
        self.shelf.put(**{document.id: document.meta for document in documents})

    def filter_documents(self, filters=None):
        try:
            names = self.shelf.names(translate(filters) if filters else None)
        except Invalid as error:
            raise published.FilterError(error.message) from error
        return [self.documents[name] for name in names]


class TestHaystackFilters(published.FilterDocumentsTest):
    @pytest.fixture
    def document_store(self, request, tenant):
        for ending, (reason, raises) in DIFFERENCES.items():
            if request.node.name.endswith(ending):
                request.applymarker(pytest.mark.xfail(reason=reason, raises=raises, strict=True))
        return Store(Shelf(tenant))
