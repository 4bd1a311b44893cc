"""A short way to store documents and to ask for them by name."""

import sluice


def where(key, op, value=None):
    return {"key": key, "op": op} | ({} if value is None else {"value": value})


class Shelf:
    def __init__(self, tenant, code="docs"):
        self.tenant = tenant
        self.source = tenant.sources.get_or_create(code=code)[0]
        self.documents = {}

    def put(self, **documents):
        """Each document is named by its argument, and has that as its external id."""
        items = [
            sluice.Item(name=name, text=f"Text of {name}", external_id=name, metadata=metadata)
            for name, metadata in documents.items()
        ]
        for start in range(0, len(items), 1000):
            stored = sluice.submit_many(self.tenant, self.source, items[start : start + 1000])
            self.documents |= {document.name: document for document in stored}
        return self

    def declare(self, *fields, **types):
        fields = [*fields, *({"key": key, "type": kind} for key, kind in types.items())]
        return sluice.set_schema(self.tenant, self.source, fields)

    def find(self, filter=None, **options):
        return sluice.filter_documents(self.tenant, filter, **options)

    def names(self, filter=None, *, limit=1000, **options):
        """Over all pages."""
        names, cursor = [], None
        while True:
            page = self.find(filter, limit=limit, cursor=cursor, **options)
            names += [document.name for document in page.results]
            assert len(names) <= page.count
            if not (cursor := page.next):
                assert len(names) == page.count
                return names

    def facet(self, key, filter=None, **options):
        counts = self.find(filter, facets=[key], **options).facets[key]
        return [(each["value"], each["count"]) for each in counts]

    def metadata(self, name):
        return sluice.get_document(self.tenant, self.documents[name]).metadata
