"""What is past a limit is refused, and what is just within it fits in a small server."""

import json
import os
import re
import resource
import subprocess

import psutil
import pytest
import requests
from django.core.files.base import ContentFile

from project.home import CHECKOUT
from project.services import commands
from project.services.servers import answers, free_port
from sluice.ingestion.api import bodies
from sluice.ingestion.conf import KB, MB, Settings
from sluice.ingestion.models import Document
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID, MAX_NAME
from sluice.ingestion.submission import MAX_ITEMS
from sluice.ingestion.tenants import create_key
from sluice.metadata.search.options import MAX_QUERY
from sluice.metadata.values.fields import MAX_KEY
from tests.fixtures.processes import wait_until

SUBMIT = "/api/v1/sources/docs/documents"
FILTER = "/api/v1/documents/filter"
DEFAULT = Settings()
MEMORY_BYTES = 1024 * MB
CPU_SECONDS = 10  # for one request


def test_the_docs_give_the_limits_in_force():
    limits = (CHECKOUT / "docs/api.md").read_text().split("## Limits")[1]
    rows = re.findall(r"^\| (.+?) \| ([\d,]+) ?([KM]B)?.*?\|.*?\| ?`?(\w*)`? ?\|$", limits, re.M)
    units = {"": 1, "KB": KB, "MB": MB}
    given = {name or what: int(n.replace(",", "")) * units[unit] for what, n, unit, name in rows}
    settings = re.compile("MAX_(BODY|FILE|UNPACKED|METADATA|FILTER)_")
    assert given == {
        name: value for name, value in vars(DEFAULT).items() if settings.match(name)
    } | {
        "Values in a JSON body": bodies.MAX_JSON_VALUES,
        "Nesting of a JSON body": bodies.MAX_JSON_DEPTH,
        "Documents in a list": MAX_ITEMS,
        "Name": MAX_NAME,
        "External id": MAX_EXTERNAL_ID,
        "A key of metadata": MAX_KEY,
        "Search query": MAX_QUERY,
    }


def test_the_limits_of_body_and_file_are_exact(api, source, sluice_settings):
    sluice_settings(MAX_BODY_BYTES=100, MAX_FILE_BYTES=1000)
    for extra, status in [(0, 202), (1, 413)]:
        body = '{"name": "a", "text": "a"}'.ljust(100 + extra)
        assert api.post(SUBMIT, body, content_type="application/json").status_code == status
        form = {"file": ContentFile(b"a" * (1000 + extra), "a.txt")}
        assert api.post(SUBMIT, form, format="multipart").status_code == status


@pytest.fixture
def small_server(transactional_db):
    """A production web server of one process, which can't have more than `MEMORY_BYTES`."""
    port = free_port()
    own = {"DJANGO_SETTINGS_MODULE": "tests.settings", "WEB_CONCURRENCY": "1"}
    process = subprocess.Popen(
        commands.web_server(port),
        cwd=CHECKOUT,
        env=os.environ | own | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES)),
    )
    try:
        wait_until(lambda: answers(port, "/admin/login/"))
        yield f"http://127.0.0.1:{port}", psutil.Process(process.pid).children()[0]
    finally:
        process.terminate()
        process.wait()


def nested(levels, wrap, value):
    for _ in range(levels):
        value = wrap(value)
    return value


def text(metadata=None, size=1):
    return {"name": "a", "text": "a" * size, "metadata": metadata}


def condition(value=1, op="="):
    return {"key": "a", "op": op, "value": value}


def extremes():
    """What is sent, where to, and the status that it must get."""
    room = DEFAULT.MAX_BODY_BYTES - 100
    yield "the longest text", SUBMIT, text(size=room), 202
    yield "a longer text", SUBMIT, text(size=room + 100), 413
    yield "the longest list", SUBMIT, [text(size=30_000 + n) for n in range(MAX_ITEMS)], 202
    yield "a longer list", SUBMIT, [{}] * 500_000, 413
    yield "the most values", SUBMIT, text({"a": [[]] * 999_000}), 413
    yield "more values", SUBMIT, b"[" + b"[]," * (room // 3) + b"[]]", 413
    yield "only brackets", SUBMIT, b"[" * 1_000_000, 400
    yield "only quotes", SUBMIT, b'"",' * (room // 3), 413
    yield "an endless number", SUBMIT, b"1" * room, 400
    yield "an endless member", SUBMIT, {"a" * room: 1}, 400
    yield "a million members", SUBMIT, dict.fromkeys(map(str, range(1_000_000))), 400

    room, depth = DEFAULT.MAX_METADATA_BYTES - 100, DEFAULT.MAX_METADATA_DEPTH
    yield "the most keys", SUBMIT, text({f"{n:05}": 1 for n in range(room // 10)}), 202
    yield "the most parts", SUBMIT, text({"a": ";".join(f"{n:05}" for n in range(room // 6))}), 202
    yield "more metadata", SUBMIT, text({"a": "a" * (room + 100)}), 413
    yield "the deepest metadata", SUBMIT, text(nested(depth, lambda v: {"a": v}, 1)), 202
    yield "deeper metadata", SUBMIT, text(nested(depth + 1, lambda v: {"a": v}, 1)), 400

    depth = DEFAULT.MAX_FILTER_DEPTH
    for extra, status in [(0, 200), (1, 400)]:
        conditions = [
            condition(f"{n}", "contains") for n in range(DEFAULT.MAX_FILTER_CONDITIONS + extra)
        ]
        yield "many conditions", FILTER, {"filter": {"or": conditions}}, status
        values = list(range(DEFAULT.MAX_FILTER_VALUES + extra))
        yield "many values", FILTER, {"filter": condition(values, "in")}, status
        deep = nested(depth - 1 + 2 * extra, lambda v: {"not": v}, condition())
        yield "a deep filter", FILTER, {"filter": deep}, status
    yield "a long value", FILTER, {"filter": condition("ﷺ" * 5_000_000)}, (200, 400)
    yield "a long key", FILTER, {"filter": condition() | {"key": "ﷺ" * 5_000_000}}, (200, 400)
    yield "many sources", FILTER, {"sources": list(map(str, range(1_000_000)))}, (400, 404)
    yield "many facets", FILTER, {"facets": list(map(str, range(1_000_000)))}, 400
    many = {"query": "a", "sources": list(map(str, range(1_000_000)))}
    yield "a search of many sources", "/api/v1/search", many, (400, 404)
    yield "a long query", "/api/v1/search", {"query": "a " * 10_000_000}, 400


@pytest.mark.slow
def test_extremes_fit_in_a_cap_on_memory_and_time(small_server, tenant, source):
    address, server = small_server
    key = {"Authorization": f"Bearer {create_key(tenant)[1]}"}
    faults = []

    def send(what, path, expected, headers=key, **body):
        before = sum(server.cpu_times()[:2])
        response = requests.post(address + path, headers=headers, **body)
        seconds = sum(server.cpu_times()[:2]) - before
        print(f"{what}: {response.status_code} in {seconds:.2f} s, {len(response.content):,} bytes")
        fitting = expected if isinstance(expected, tuple) else [expected]
        if response.status_code not in fitting or seconds > CPU_SECONDS:
            faults.append((what, response.status_code, seconds, response.text[:200]))

    for what, path, body, expected in extremes():
        data = body if isinstance(body, bytes) else json.dumps(body, separators=",:").encode()
        send(what, path, expected, key | {"Content-Type": "application/json"}, data=data)
    stored = Document.objects.count()
    for extra, status in [(0, 202), (1, 413), (10 * MB, 413)]:
        send("a large file", SUBMIT, status, files={"file": bytes(DEFAULT.MAX_FILE_BYTES + extra)})
    send("many files", SUBMIT, 400, files=[("file", b"a")] * 10_000)
    assert faults == []
    assert Document.objects.count() == stored + 1
