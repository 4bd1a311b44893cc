import pytest

from sluice.ingestion.models import Document
from sluice.ingestion.queue.turns import drain

SOURCES = "/api/v1/sources"


def test_a_source_is_created_read_changed_and_deleted(api):
    made = api.post(SOURCES, {"code": "faq"})
    assert made.status_code == 201
    assert api.get(f"{SOURCES}/faq/").json() == made.json()
    api.post(f"{SOURCES}/faq/documents", {"name": "a", "text": "a"})
    changed = api.patch(f"{SOURCES}/faq", {"name": "Questions", "chunk_size": 500}).json()
    assert changed == made.json() | {"name": "Questions", "chunk_size": 500, "document_count": 1}
    assert api.delete(f"{SOURCES}/faq").status_code == 204
    assert api.get(SOURCES).json() == {"results": [], "next": None}
    assert not Document.objects.exists()


def test_a_code_is_unique_only_in_its_tenant(api, outsider_api, source):
    assert api.post(SOURCES, {"code": "docs"}).json()["code"] == "conflict"
    assert outsider_api.post(SOURCES, {"code": "docs"}).status_code == 201


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"code": "dashboard"},
        {"code": "a b"},
        {"code": "a\n"},
        {"code": "x" * 65},
        {"code": 5},
        {"code": "a", "kind": "folder"},
        {"code": "a", "chunk_size": "500"},
        {"code": "a", "chunk_size": 100, "chunk_overlap": 51},
    ],
)
def test_an_unfit_source_is_refused(api, body):
    response = api.post(SOURCES, body)
    assert (response.status_code, response.json()["code"]) == (400, "invalid")


def test_sources_come_in_pages(api):
    for code in "abc":
        api.post(SOURCES, {"code": code})
    first = api.get(SOURCES, {"limit": 2}).json()
    second = api.get(SOURCES, {"limit": 2, "cursor": first["next"]}).json()
    assert [each["code"] for each in first["results"] + second["results"]] == list("abc")
    assert second["next"] is None


def test_a_folder_is_synced(api, source, tmp_path, sluice_settings):
    sluice_settings(FOLDER_ROOTS=[f"{tmp_path}/{{tenant}}"])
    (folder := tmp_path / "acme").mkdir()
    (folder / "a.txt").write_text("Tents")
    address = f"{SOURCES}/docs/sync"
    assert api.get(address).status_code == 404
    outside = api.put(address, {"kind": "folder", "options": {"path": str(tmp_path)}})
    assert outside.json()["path"] == "options.path"

    made = api.put(address, {"kind": "folder", "options": {"path": str(folder)}})
    assert made.json()["state"] == "waiting"
    drain()
    assert api.get(address).json()["counts"]["created"] == 1
    assert api.post(f"{address}/run").json()["state"] == "waiting"
    assert api.delete(address).status_code == 204
    assert api.get(f"{SOURCES}/docs").json()["document_count"] == 1


def test_a_secret_is_never_shown(api, source):
    made = api.put(f"{SOURCES}/docs/sync", {"kind": "notion", "secret": "ntn_hidden"})
    assert made.json()["has_secret"] is True
    assert b"ntn_hidden" not in made.content + api.get(f"{SOURCES}/docs/sync").content
