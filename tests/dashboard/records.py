"""Documents in each state, reached through the real pipeline, and pages read back."""

from django.core.files.base import ContentFile
from selectolax.lexbor import LexborHTMLParser

from sluice.ingestion.submission import submit

QUEUE = "/sources/dashboard"
SCRIPTED = {"X-Sluice-Fetch": "page"}
MARKUP = '<img src=x onerror="window.pwned=1"></td><b>\'&amp;'


def waiting(source, name="waiting.txt", **fields):
    return submit(source.tenant, source, name=name, **{"text": f"About {name}."} | fields)


def completed(source, name="completed.txt", **fields):
    return waiting(source, name, inline=True, **fields)


def failed(source, name="blank.txt", **fields):
    """A file of spaces, as many as it takes to differ from the others."""
    file = ContentFile(b" " * (1 + source.documents.count()), name="blank.txt")
    document = submit(source.tenant, source, name=name, file=file, inline=True, **fields)
    assert document.status.state == "failed"
    return document


def state_of(document):
    document.status.refresh_from_db()
    return document.status.state


def address(document):
    return f"/sources/{document.source.code}/{document.pk}"


class Page:
    def __init__(self, client, url, headers=None, **query):
        response = client.get(url, query or None, headers=headers)
        assert response.status_code == 200
        self.html = response.text
        self.tree = LexborHTMLParser(self.html)

    def texts(self, selector):
        return [" ".join(node.text().split()) for node in self.tree.css(selector)]

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def attributes(self, selector, name):
        return [node.attributes.get(name) for node in self.tree.css(selector)]

    @property
    def names(self):
        return self.texts("tbody bdi")

    @property
    def tabs(self):
        return self.texts("[role=tab]")


def post(client, url, **data):
    return client.post(url, data, headers=SCRIPTED)
