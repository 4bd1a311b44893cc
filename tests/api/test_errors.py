"""Every failure has one shape, whatever the host's settings."""

import subprocess
import sys
from io import BytesIO

import pytest
from django.core.handlers.asgi import ASGIRequest
from django.db import OperationalError, connection

from project.home import CHECKOUT
from sluice.ingestion.api.bodies import LengthRequired, check_length
from sluice.ingestion.api.endpoints import queue

SOURCES = "/api/v1/sources"
JSON = "application/json"


@pytest.mark.parametrize(
    "method, address, body, kind, status, code",
    [
        ("GET", "/api/v1/no%0Athing", "", JSON, 404, "not_found"),
        ("GET", "/api/v1/documents/12", "", JSON, 404, "not_found"),
        ("PUT", SOURCES, "{}", JSON, 405, "method_not_allowed"),
        ("POST", SOURCES, "code=a", "text/plain", 415, "unsupported_media_type"),
        ("POST", SOURCES, "{", JSON, 400, "invalid_json"),
        ("POST", SOURCES, b'{"code": "\xff"}', JSON, 400, "invalid_json"),
        ("POST", SOURCES, '{"code": "a", "code": "b"}', JSON, 400, "invalid_json"),
        ("POST", SOURCES, '{"chunk_size": NaN}', JSON, 400, "invalid_json"),
        ("POST", SOURCES, '{"chunk_size": 1e999}', JSON, 400, "invalid_json"),
        ("POST", SOURCES, "null", JSON, 400, "invalid"),
        ("POST", SOURCES, "[]", JSON, 400, "invalid"),
        ("POST", SOURCES, '{"\\ud800": 1}', JSON, 400, "invalid"),
        ("POST", "/api/v1/documents/cancel", "null", JSON, 400, "invalid"),
        ("POST", "/api/v1/documents/cancel", '{"status": null}', JSON, 400, "invalid"),
        ("GET", "/api/v1/queue?source=a", "", JSON, 400, "invalid"),
    ],
)
def test_an_error_has_a_code_and_a_message(api, method, address, body, kind, status, code):
    response = api.generic(method, address, body, kind, headers={"Accept": "text/html"})
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.json()["message"]


def test_a_misspelt_member_gets_a_hint(api):
    assert api.post(SOURCES, {"code": "a", "nmae": "b"}).json() == {
        "code": "invalid",
        "message": "nmae: Unknown member. Did you mean 'name'?",
        "path": "nmae",
    }


def test_a_chunked_body_is_not_taken_for_an_empty_one(api, pair):
    response = api.post("/api/v1/documents/cancel", headers={"Transfer-Encoding": "chunked"})
    assert response.status_code == 411
    over_http_2 = ASGIRequest({"method": "POST", "path": "/"}, BytesIO(b'{"ids": []}'))
    with pytest.raises(LengthRequired):
        check_length(over_http_2)


@pytest.mark.parametrize("error, status", [(OperationalError, 503), (KeyError, 500)])
def test_a_fault_of_the_server_tells_nothing_of_it(api, monkeypatch, caplog, error, status):
    def fail(*args, **kwargs):
        raise error("a secret")

    monkeypatch.setattr(queue, "counts", fail)
    api.raise_request_exception = False
    response = api.get("/api/v1/queue")
    assert (response.status_code, set(response.json())) == (status, {"code", "message"})
    assert b"secret" not in response.content
    assert "a secret" in caplog.text


def test_a_request_runs_in_no_transaction_under_atomic_requests(transactional_db, api, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    monkeypatch.setattr(queue, "counts", lambda *a, **k: {"atomic": connection.in_atomic_block})
    assert api.get("/api/v1/queue").json() == {"atomic": False}


@pytest.mark.slow
def test_the_api_is_the_same_under_a_hosts_defaults():
    """In a new process, since DRF copies its settings when it is imported."""
    tests = [
        f"tests/api/test_{name}.py" for name in ("sources", "submissions", "documents", "errors")
    ]
    line = [sys.executable, "-m", "pytest", "-q", "--ds=tests.api.host_settings", *tests]
    done = subprocess.run(line, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
