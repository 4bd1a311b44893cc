"""Each engine's `INDEX` setting, for the suites that run on every index."""

import os
import secrets
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from sluice.metadata.indexes import get_index
from tests.engines.embedded_infinity import Line, Remote

ENGINES = [
    pytest.param(name, marks=pytest.mark.slow)
    for name in ("opensearch", "elasticsearch", "infinity")
]


@contextmanager
def using(engine, request, **options):
    """Makes the engine the site's index, under a prefix of its own that is cleaned up."""
    options["prefix"] = f"sluice_test_{secrets.token_hex(4)}"
    if engine == "infinity":
        options |= infinity_options(request)
    elif engine == "opensearch":
        options["url"] = options.get("url") or request.getfixturevalue("opensearch_url")
    elif url := os.environ.get("SLUICE_TEST_ELASTICSEARCH_URL"):
        options["url"] = url
    else:
        options |= {
            "url": request.getfixturevalue("opensearch_url"),
            "client": {"node_class": disguising_node()},
            "approximate": False,
        }
    request.getfixturevalue("sluice_settings")(INDEX={"BACKEND": engine, "OPTIONS": options})
    store = get_index().store
    try:
        yield get_index()
    finally:
        settle()
        for copy in store.copies(store.prefix):
            store.remove(copy)


def infinity_options(request):
    if url := os.environ.get("SLUICE_TEST_INFINITY_URL"):
        return {"host": urlsplit(url).hostname, "port": urlsplit(url).port}
    server = request.getfixturevalue("infinity_server")
    request.getfixturevalue("monkeypatch").setattr(
        "sluice.metadata.engines.infinity.database.connect", lambda *_: Remote(Line(server))
    )
    return {"host": "embedded"}


def settle():
    """Waits for whatever is catching up in the background."""
    for thread in threading.enumerate():
        if thread.name == "sluice-index":
            thread.join()


def disguising_node():
    """Lets Elasticsearch's client talk to OpenSearch, which differs in two headers."""
    from elastic_transport import Urllib3HttpNode

    class Node(Urllib3HttpNode):
        def perform_request(self, method, target, body=None, headers=None, **options):
            for name in ("accept", "content-type"):
                headers[name] = headers[name].replace("vnd.elasticsearch+", "").partition(";")[0]
            reply = super().perform_request(method, target, body, headers, **options)
            reply.meta.headers["x-elastic-product"] = "Elasticsearch"
            return reply

    return Node
