import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from sluice.ingestion.api.documents import DocumentSerializer
from sluice.ingestion.models import Document, Plan
from sluice.ingestion.queue.turns import drain

pytestmark = pytest.mark.usefixtures("source")
SUBMIT = "/api/v1/sources/docs/documents"


def upload(api, address=SUBMIT, file_name="tents.md", content=b"# Tents\n\nDry it.", **fields):
    file = SimpleUploadedFile(file_name, content)
    return api.post(address, {"file": file, **fields}, format="multipart")


def test_a_text_waits_and_then_completes(api):
    response = api.post(SUBMIT, {"name": "Tents", "text": "Dry it.", "metadata": {"year": 2020}})
    sent = response.json()
    assert response.status_code == 202
    assert set(sent) == {*DocumentSerializer().fields, "outcome"}
    assert (sent["outcome"], sent["status"], sent["position"]) == ("created", "waiting", 1)
    drain()
    done = api.get(f"/api/v1/documents/{sent['id']}").json()
    assert (done["status"], done["passage_count"], done["error"]) == ("completed", 1, None)
    assert (done["metadata"], done["position"]) == ({"year": 2020}, None)


def test_a_known_external_id_has_four_outcomes(api):
    def send(**fields):
        sent = api.post(SUBMIT, {"name": "a", "text": "one", "external_id": "x"} | fields).json()
        return sent["outcome"], sent["metadata"]

    assert send(metadata={"a": 1}) == ("created", {"a": 1})
    assert send() == ("unchanged", {"a": 1})
    assert send(metadata={"b": 2}) == ("metadata_updated", {"b": 2})
    assert send(text="two") == ("replaced", {"b": 2})


def test_values_come_back_as_they_were_sent(api):
    metadata = {"big": 2**70 + 1, "text": "  <b>é😀</b> ", "deep": {"list": [1.5, None, True]}}
    sent = api.post(SUBMIT, {"name": "a", "text": " a\n", "metadata": metadata}).json()
    assert api.get(f"/api/v1/documents/{sent['id']}").json()["metadata"] == metadata
    assert api.get(f"/api/v1/documents/{sent['id']}/file").getvalue() == b" a\n"


def test_nul_and_lone_surrogates_are_stored(api):
    body = rb'{"name": "a\u0000", "text": "\ud800b", "metadata": {"k\u0000": "\udfff"}}'
    assert api.post(SUBMIT, body, content_type="application/json").status_code == 202


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_is_read(api, encoding):
    body = '{"name": "é",\r\n"text": "a"}'.encode(encoding)
    assert api.post(SUBMIT, body, content_type="application/json").json()["name"] == "é"


def test_a_file_is_uploaded_and_downloaded_as_an_attachment(api):
    sent = upload(api, file_name="Zelte ü.html", content=b"<p>x", metadata='{"a": 1}').json()
    assert (sent["name"], sent["metadata"], sent["size"]) == ("Zelte ü.html", {"a": 1}, 4)
    file = api.get(f"/api/v1/documents/{sent['id']}/file")
    assert file.getvalue() == b"<p>x"
    assert file["Content-Disposition"] == "attachment; filename*=utf-8''Zelte%20%C3%BC.html"
    assert file["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize(
    "fields", [{"metadata": "{"}, {"metadata": "[]"}, {"metadat": "{}"}, {"text": "a"}]
)
def test_a_fault_beside_a_file_is_named(api, fields):
    response = upload(api, **fields)
    assert (response.status_code, response.json()["path"]) == (400, *fields)


def test_a_second_file_is_refused_not_dropped(api):
    files = [SimpleUploadedFile(name, b"a") for name in ("a.txt", "b.txt")]
    assert api.post(SUBMIT, {"file": files}, format="multipart").status_code == 400


def test_an_upload_that_was_cut_short_is_refused(api):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\nhalf of'
    response = api.post(SUBMIT, body, content_type="multipart/form-data; boundary=b")
    assert response.status_code == 400


LIST = [
    {"name": "a", "text": "a"},
    {"name": "b", "txt": "b"},
    {"name": "c", "text": "c", "metadata": {"$id": 1}},
    {"name": "d", "text": "d"},
]


@pytest.mark.parametrize("items, path", [(LIST, "[1].txt"), (LIST[2:], "[0].metadata")])
def test_a_list_is_all_or_nothing(api, items, path):
    assert api.post(SUBMIT, items).json()["path"].startswith(path)
    assert not Document.objects.exists()


def test_a_partial_list_has_an_error_in_each_bad_place(api):
    results = api.post(f"{SUBMIT}?partial=true", [*LIST, None]).json()["results"]
    assert [each.get("name") or each["error"]["code"] for each in results] == [
        *("a", "invalid", "invalid_metadata", "d", "invalid")
    ]
    assert Document.objects.count() == 2


def test_a_full_backlog_says_when_to_come_back(api):
    Plan.objects.create(name="small", is_default=True, max_backlog=1)
    api.post(SUBMIT, LIST[0])
    response = api.post(SUBMIT, LIST[3])
    assert (response.status_code, response.json()["code"]) == (429, "backlog_full")
    assert int(response["Retry-After"]) > 0


def test_content_is_replaced_by_text_or_file(api, document):
    address = f"/api/v1/documents/{document.pk}"
    assert api.post(f"{address}/replace", {"text": "New"}).json()["outcome"] == "replaced"
    assert upload(api, f"{address}/replace", content=b"Newer").json()["name"] == "Tents"
    assert "Dry" in api.get(f"{address}/passages").json()["results"][0]["text"]
    drain()
    assert api.get(f"{address}/passages").json()["results"][0]["text"] == "Newer"
