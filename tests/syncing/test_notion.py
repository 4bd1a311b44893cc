import logging
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Sync
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.syncing import set_sync, sync_now
from tests.syncing.conftest import run, state_of, step, texts
from tests.syncing.notion_server import TOKEN, Refusal, Workspace, rich, serve

DOWN = Refusal(503, "service_unavailable")


@pytest.fixture(autouse=True)
def notion(monkeypatch):
    workspace = Workspace()
    with serve(workspace) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("sluice.ingestion.syncing.notion.service.ADDRESS", address)
        yield workspace
        server.shutdown()


def connect(source, secret=TOKEN, **options):
    return set_sync(source.tenant, source, kind="notion", options=options, secret=secret)


def to_the_end(source):
    """Slices without the waits between them."""
    for _ in range(50):
        if (state := step(source))["state"] != "running":
            drain()
            return state
    pytest.fail("The run doesn't end.")


def left_out(notion, markdown):
    """The placeholder for a block that a truncated page leaves out."""
    id = uuid4().hex
    if markdown:
        notion.markdown[id] = markdown
    return id, f'<unknown url="https://www.notion.so/page#{id}" alt="paragraph"/>'


def test_all_that_is_shared_is_followed(source, notion):
    notion.page_size = 2
    kept, edited, trashed, unshared = (notion.page(name, "Old") for name in "ABCD")
    notion.page("Row", table=notion.database()[1])
    connect(source)
    assert run(source) == {"created": 5}
    notion.requests.clear()
    notion.edit(edited, "New")
    notion.pages[trashed]["in_trash"] = True
    del notion.pages[unshared]
    notion.unindexed.add(kept)
    assert run(source) == {"replaced": 1, "unchanged": 1, "deleted": 2}
    assert notion.fetches() == [f"pages/{edited}/markdown"]
    assert set(texts(source)) == {"A", "B", "Row"}
    assert "New" in texts(source)["B"]


def test_a_chosen_page_brings_the_pages_and_rows_inside_it(source, notion):
    top = notion.page("Top")
    inner = notion.page("Inner", parent=notion.block("toggle", top))
    notion.page("Row", table=notion.database(parent=inner)[1])
    del notion.pages[notion.page("Private", parent=top)]
    notion.page("Elsewhere")
    connect(source, pages=[f"https://www.notion.so/team/Top-{top.replace('-', '')}?pvs=4"])
    assert run(source) == {"created": 3}
    assert state_of(source)["error"] is None
    notion.children[inner].clear()
    run(source)
    assert set(texts(source)) == {"Top", "Inner"}


@pytest.mark.parametrize("given", [0, 1], ids=["database", "data source"])
def test_properties_become_metadata(source, notion, given):
    ids = notion.database()
    related = [str(uuid4()) for _ in range(130)]
    values = {
        "Stage": ("status", {"name": "Done"}, "Done"),
        "Tags": ("multi_select", [{"name": "a"}, {"name": "b"}], ["a", "b"]),
        "Cost": ("number", 0, 0),
        "Paid": ("checkbox", False, False),
        "Due": ("date", {"start": "2024-05-01", "end": None}, "2024-05-01"),
        "Note": ("rich_text", rich("x ") + rich("y"), "x y"),
        "Owner": ("people", [{"id": "u1", "name": "Support"}, {"id": "u2"}], ["Support", "u2"]),
        "Sum": ("formula", {"type": "number", "number": 2.5}, 2.5),
        "All": ("rollup", {"type": "array", "array": [{"type": "number", "number": 1}]}, [1]),
        "Key": ("unique_id", {"prefix": "T", "number": 7}, "T-7"),
        "Links": ("relation", [{"id": id} for id in related], related),
        "$ spent": ("number", 3, 3),
        "Blank": ("select", None, None),
        "Press": ("button", {}, None),
    }
    properties = {name: {"type": kind, kind: held} for name, (kind, held, _) in values.items()}
    row = notion.page("Task", table=ids[1], **properties)
    connect(source, data_sources=[ids[given]])
    assert run(source) == {"created": 1}
    metadata = Document.objects.get(external_id=row).metadata
    assert {key: value for key, value in metadata.items() if not key.startswith("notion_")} == {
        "Name": "Task",
        **{name.lstrip("$ "): value for name, (*_, value) in values.items() if value is not None},
    }
    assert "Stage: Done" in texts(source)["Task"]

    notion.pages[row]["properties"]["Sum"]["formula"]["number"] = 9  # with no edit
    run(source)
    assert Document.objects.get().metadata["Sum"] == 9


def test_rows_past_a_querys_limit_are_reached(source, notion):
    notion.query_limit, notion.page_size = 4, 3
    _, table = notion.database()
    for row in range(10):
        notion.page(f"Row {row}", table=table, created=f"2024-01-0{9 - row // 2}T00:00:00.000Z")
    connect(source, data_sources=[table])
    assert run(source) == {"created": 10}
    assert state_of(source)["error"] is None


@pytest.mark.parametrize("chosen", [True, False])
def test_an_incomplete_listing_deletes_nothing(source, notion, chosen):
    _, table = notion.database()
    rows = [notion.page(f"Row {row}", table=table) for row in range(6)]
    connect(source, data_sources=[table] if chosen else [])
    run(source)
    notion.query_limit = 3
    del notion.pages[rows[0]]
    assert run(source) == {"unchanged": 3}
    assert state_of(source)["error"]["code"] == "incomplete"
    assert len(texts(source)) == 6


def test_a_chosen_page_that_is_unshared_is_an_error_and_deletes_nothing(source, notion):
    page = notion.page("Top")
    connect(source, pages=[page])
    run(source)
    del notion.pages[page]
    run(source)
    assert "Share it with the integration" in state_of(source)["error"]["message"]
    assert set(texts(source)) == {"Top"}


def test_a_refusal_inside_a_page_deletes_nothing(source, notion):
    top = notion.page("Top")
    notion.page("Row", table=notion.database(parent=top)[1])
    connect(source, pages=[top])
    run(source)
    notion.fail("databases", Refusal(403, "restricted_resource"))
    run(source)
    assert state_of(source)["error"]["code"] == "incomplete"
    assert set(texts(source)) == {"Top", "Row"}


def test_two_edits_within_a_minute_are_both_seen(source, notion):
    minute = timezone.now().replace(second=0, microsecond=0).isoformat()
    page = notion.page("Page")
    notion.edit(page, "First ![](https://files.example/a.png?X-Amz-Signature=1)", minute)
    connect(source)
    run(source)
    notion.edit(page, "First ![](https://files.example/a.png?X-Amz-Signature=2)", minute)
    assert run(source) == {"unchanged": 1}
    notion.edit(page, "Second", minute)
    assert run(source) == {"replaced": 1}


@pytest.mark.parametrize(("status", "code"), [(429, "rate_limited"), (529, "service_overload")])
def test_a_long_retry_after_is_kept_without_holding_the_worker(source, notion, status, code):
    notion.page("A")
    notion.fail(notion.page("B"), Refusal(status, code, headers={"Retry-After": 300}))
    connect(source)
    began = timezone.now()
    step(source)
    assert sync_now(source.tenant, source).due_at >= began + timedelta(seconds=300)
    drain()
    assert set(texts(source)) == {"A"}
    assert step(source)["counts"]["created"] == 2
    assert len(notion.fetches()) == 3


def test_a_truncated_page_is_put_together_in_order(source, notion):
    deep = left_out(notion, "three")[1]
    many = [left_out(notion, f"n{number}")[1] for number in range(102)]
    block, middle = left_out(notion, f"two\n{deep}")
    notion.page("Long", "\n".join(["one", middle, left_out(notion, None)[1], *many, "end"]))
    notion.fail(block, Refusal(429, "rate_limited", headers={"Retry-After": 0}))
    connect(source)
    run(source)
    expected = ["one", "two", "three", *(f"n{number}" for number in range(102)), "end"]
    assert texts(source)["Long"].split()[-len(expected) :] == expected


@pytest.mark.parametrize("fault", [DOWN, None, Refusal(403, "restricted_resource")])
def test_an_error_midway_shortens_nothing_and_holds_up_no_other_page(source, notion, fault):
    block, placeholder = left_out(notion, "The second half")
    page = notion.page("Long", f"Old {placeholder}")
    connect(source)
    run(source)
    notion.edit(page, f"New {placeholder}")
    notion.page("Other")
    notion.fail(block, fault, times=1000)
    assert [problem["name"] for problem in to_the_end(source)["problems"]] == ["Long"]
    assert "Old The second half" in texts(source)["Long"]
    assert "Other" in texts(source)
    notion.faults.clear()
    run(source)
    assert "New The second half" in texts(source)["Long"]


@pytest.mark.parametrize("where", ["search", "markdown"])
def test_an_outage_ends_the_run_and_deletes_nothing(source, notion, where):
    pages = [notion.page(f"Page {number}") for number in range(20)]
    connect(source)
    run(source)
    for page in pages:
        notion.edit(page, "New")
    notion.fail(where, DOWN, times=1000)
    notion.requests.clear()
    assert to_the_end(source)["error"]["code"] == "notion_unavailable"
    assert len(notion.requests) < 15
    assert len(texts(source)) == 20


def test_content_that_failed_to_publish_is_tried_again(
    source, notion, monkeypatch, sluice_settings
):
    sluice_settings(MAX_TRIES=1)
    notion.page("Page", "Text")
    connect(source)
    with monkeypatch.context() as patch:
        patch.setattr("sluice.ingestion.parsing.read", lambda *_, **__: 1 / 0)
        run(source)
    assert Document.objects.get().status.state == "failed"
    run(source)
    assert "Text" in texts(source)["Page"]


def test_the_token_is_neither_shown_nor_logged(source, notion, caplog):
    caplog.set_level(logging.DEBUG)
    connect(source, secret="ntn_wrong_secret")
    run(source)
    assert state_of(source)["error"]["code"] == "notion_token"
    assert "wrong_secret" not in f"{state_of(source)} {caplog.text}"

    connect(source, secret=f" {TOKEN}\n")
    connect(source, secret=None, pages=[notion.page("Page")])
    assert Sync.objects.get().secret == TOKEN
    notion.fail("markdown", Refusal(400, "validation_error", f"You sent {TOKEN}"))
    assert run(source) == {"failed": 1}
    assert TOKEN not in f"{state_of(source)} {caplog.text}"


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ({"secret": None}, "secret"),
        ({"secret": "two\nlines of it"}, "secret"),
        ({"pages": ["../users"]}, "options.pages"),
        ({"pages": "one"}, "options.pages"),
        ({"base_url": "elsewhere"}, "options.base_url"),
    ],
)
def test_bad_settings_are_refused(source, given, path):
    with pytest.raises(Invalid) as refusal:
        connect(source, **given)
    assert refusal.value.path == path
