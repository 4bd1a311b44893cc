import json

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.base import ContentFile

from sluice.dashboard.document import views
from sluice.ingestion.documents import update_metadata
from sluice.ingestion.models import Document, Source
from sluice.ingestion.queue.turns import drain
from tests.dashboard.records import Page, address, completed, failed, post, state_of, waiting

FIELDS = [
    {"key": "owner", "type": "keyword", "required": True, "description": "Who answers for it."},
    {"key": "year", "type": "number"},
    {"key": "due date", "type": "date"},
    {"key": "public", "type": "boolean"},
    {"key": "stage", "type": "text", "values": ["draft", "final"]},
    {"key": "tags", "type": "list"},
    {"key": "teams", "type": "list", "values": ["red", "blue"]},
    {"key": "author.name", "type": "text"},
    {"key": "editors.name", "type": "text"},
]
METADATA = {
    "Owner": " ann ",
    "year": "2008.0",
    "due date": "March 5, 2024",
    "public": False,
    "stage": "Draft",
    "tags": "a, b",
    "teams": ["red"],
    "author": {"name": "Line one\nLine two", "born": 1970},
    "editors": [{"name": "Bo"}],
    "serial": 2**70,
    "none": None,
}


@pytest.fixture
def described(source):
    source.fields = FIELDS
    source.save()
    return completed(source, metadata=METADATA)


def filled_in(client, document):
    """What a browser would post from the untouched form."""
    posted = {}
    for node in Page(client, address(document)).tree.css("#sl-metadata [name]"):
        value = node.attributes.get("value") or ""
        if node.tag == "textarea":
            value = node.text().replace("\n", "\r\n")
        elif node.tag == "select":
            value = (node.css_first("[selected]") or node.css_first("option")).text()
        if node.attributes.get("type") != "checkbox" or "checked" in node.attributes:
            posted.setdefault(node.attributes["name"], []).append(value)
    return posted


def save(client, document, posted):
    response = post(client, address(document) + "/metadata", **posted)
    document.refresh_from_db()
    return response


def test_the_page_shows_attempts_with_their_stages_and_errors(operator, source):
    document = failed(source)
    post(operator, address(document) + "/replace", file=ContentFile(b"Kayaks.", "new.txt"))
    drain()
    page = Page(operator, address(document))
    newest, oldest = page.texts("#sl-attempts li")
    assert all(word in newest for word in ("Completed", "Parsing", "Splitting", "Indexing"))
    assert document.status.error_message in oldest
    assert page.texts(".sl-prose") == ["Kayaks."]


def test_passages_come_in_pages(operator, tenant, monkeypatch):
    monkeypatch.setattr(views, "PASSAGES", 2)
    source = Source.objects.create(tenant=tenant, code="short", chunk_size=50)
    paragraphs = [f"Paragraph {number} is nearly as long as a passage." for number in range(3)]
    first = Page(operator, address(completed(source, text="\n\n".join(paragraphs))))
    second = Page(operator, *first.attributes("[rel=next]", "href"))
    assert first.texts(".sl-prose") + second.texts(".sl-prose") == paragraphs
    assert not second.texts("[rel=next]")


def test_the_buttons_follow_the_state_and_each_is_logged(operator, source):
    document = waiting(source)

    def press(label):
        page = Page(operator, address(document))
        buttons = page.texts("#sl-head button"), page.attributes("#sl-head button", "formaction")
        return post(operator, dict(zip(*buttons, strict=True))[label]).json()

    steps = {"Pause": "paused", "Resume": "waiting", "Cancel": "cancelled", "Re-index": "waiting"}
    for label, state in steps.items():
        press(label)
        assert state_of(document) == state
    assert post(operator, address(document) + "/resume").status_code == 409
    for label, enabled in (("Disable", False), ("Enable", True)):
        press(label)
        assert Document.objects.get().enabled is enabled
    assert press("Delete")["go"] == "/sources/docs"
    assert not Document.objects.exists()
    assert LogEntry.objects.filter(object_id=document.pk).count() == 7


def test_a_download_is_an_attachment(viewer, source):
    response = viewer.get(address(completed(source, "a.html", text="<script>")) + "/file")
    assert response["Content-Disposition"].startswith("attachment")
    assert response.getvalue() == b"<script>"


def test_a_document_is_only_under_its_own_source(operator, source):
    Source.objects.create(tenant=source.tenant, code="other")
    assert operator.get(f"/sources/other/{completed(source).pk}").status_code == 404
    assert operator.get("/sources/docs/" + "-" * 36).status_code == 404


def test_an_untouched_form_changes_nothing(operator, described):
    assert save(operator, described, filled_in(operator, described)).status_code == 200
    assert described.metadata == METADATA
    assert not LogEntry.objects.exists()


def test_values_are_saved_in_their_declared_types(operator, described):
    typed = {"year": "1999", "public": "true", "stage": "", "tags": "x\r\n\r\ny, z"}
    typed |= {"teams": ["red", "blue"], "author.name": "Cy", "due date": "2025-01-31"}
    posted = filled_in(operator, described) | {f"field:{k}": v for k, v in typed.items()}
    save(operator, described, posted | {"rest": '{"author": {"born": 1971}, "new": true}'})
    assert described.metadata == {
        "Owner": " ann ",
        "year": 1999,
        "due date": "2025-01-31",
        "public": True,
        "tags": ["x", "y, z"],
        "teams": ["red", "blue"],
        "author": {"name": "Cy", "born": 1971},
        "new": True,
    }


@pytest.mark.parametrize("owner", [7, [7, 8], ["a", " b"]])
def test_keywords_that_typing_would_alter_are_edited_as_json(operator, described, owner):
    update_metadata(described.tenant, described, {"owner": owner})
    posted = filled_in(operator, described)
    assert "field:owner" not in posted
    assert json.loads(*posted["rest"])["owner"] == owner


def test_saving_keeps_what_another_changed_meanwhile(operator, described):
    posted = filled_in(operator, described)
    update_metadata(
        described.tenant, described, {"Owner": "bo", "author": {"born": 1}, "tags": None}
    )
    save(operator, described, posted | {"field:author.name": "Cy"})
    assert described.metadata["Owner"] == "bo"
    assert described.metadata["author"] == {"name": "Cy", "born": 1}
    assert "tags" not in described.metadata


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"field:year": "soon"}, "year"),
        ({"field:owner": ""}, "required"),
        ({"rest": "{'a': 1}"}, "not valid JSON"),
        ({"rest": "[1]"}, "JSON object"),
        ({"rest": '{"a": NaN}'}, "JSON"),
        ({"rest": '{"author": 1}'}, "author.name"),
        ({"rest": '{"year": 1}'}, "input of its own"),
        ({"shown": '{"a":' * 900 + "1" + "}" * 900}, "levels"),
    ],
)
def test_bad_metadata_is_refused_with_the_reason(operator, described, change, told):
    response = save(operator, described, filled_in(operator, described) | change)
    assert response.status_code == 400
    assert told in response.json()["message"]
    assert described.metadata == METADATA
