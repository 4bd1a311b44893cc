"""What the tests of whole sites share."""

import httpx

from project.services.servers import answers
from tests.fixtures.processes import wait_until

CORRUPT_PDF = b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog /Pages"


def pdf(text):
    """One page with one line of text. PDF readers rebuild the missing table of offsets."""
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<<>>stream\nBT /F 12 Tf 72 720 Td ({text}) Tj ET\nendstream endobj\n"
        "trailer<</Root 1 0 R>>\n%%EOF\n"
    ).encode()


def wait_for_site(process, port, prefix=""):
    def serving():
        assert process.poll() is None, "The site has stopped."
        return answers(port, f"{prefix}/api/v1/health")

    wait_until(serving, 600)


class Api:
    """A tenant's client. A call fails unless it succeeds."""

    def __init__(self, address, key):
        self.http = httpx.Client(
            base_url=f"{address}/api/v1/",
            headers={"Authorization": f"Bearer {key}", "Connection": "close"},
            timeout=120,
            trust_env=False,
        )

    def call(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, **body):
        return self.call("POST", path, json=body)

    def upload(self, source, name, content, **fields):
        files = {"file": (name, content)}
        return self.call("POST", f"sources/{source}/documents", files=files, data=fields)

    def settled(self, document):
        """The document, once it has completed or failed."""

        def ended():
            now = self.get(f"documents/{document['id']}")
            return now["status"] in ("completed", "failed") and now

        return wait_until(ended)

    def found(self, query, **options):
        """The names of the documents that a search finds, best first."""
        results = self.post("search", query=query, **options)["results"]
        return list(dict.fromkeys(result["document"]["name"] for result in results))
