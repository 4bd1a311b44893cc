"""The flows in Chromium, under the ready site's Content Security Policy."""

import re

import pytest
from django.core.files.storage import default_storage
from playwright.sync_api import expect

from sluice.dashboard import listing
from sluice.ingestion.models import Attempt, Document, IndexingStatus, Member
from tests.dashboard.records import MARKUP, QUEUE, address, completed, failed, state_of, waiting
from tests.fixtures.processes import wait_until

pytestmark = pytest.mark.slow
expect.set_options(timeout=90_000)


def expect_counts(tab, failures, backlog):
    expect(tab.get_by_role("tab")).to_have_text([f"Failed {failures}", f"Waiting {backlog}"])


def row_of(tab, document):
    return tab.get_by_role("row").filter(has_text=str(document.pk))


def hold_retries(tab):
    held = []
    tab.route("**/dashboard/retry*", lambda route: held.append(route))
    return held


def release(tab, held):
    wait_until(lambda: tab.wait_for_timeout(10) or held)
    held.pop().continue_()


def test_retries_from_the_click_to_their_end(tab, source, processes):
    mended, hopeless = failed(source, "mended"), failed(source, "hopeless")
    with default_storage.open(mended.latest.file, "wb") as file:
        file.write(b"Now there is text.")
    tab.goto(QUEUE)
    tab.evaluate("window.sameLoad = true")
    expect_counts(tab, 2, 0)

    held = hold_retries(tab)
    row_of(tab, mended).get_by_role("button", name="Retry").click()
    expect(row_of(tab, mended)).to_have_count(0)
    expect_counts(tab, 1, 1)
    assert state_of(mended) == "failed"  # the page did not wait for the server
    release(tab, held)
    row_of(tab, hopeless).get_by_role("button", name="Retry").click()
    expect(tab.get_by_role("tabpanel")).to_have_text("No failed documents", use_inner_text=True)
    release(tab, held)

    tab.get_by_role("tab", name="Waiting").click()
    expect(row_of(tab, hopeless).get_by_role("cell").nth(3)).to_have_text("1")
    expect(row_of(tab, hopeless).get_by_role("cell").nth(4)).to_be_empty()
    expect(tab.locator("#sl-banners")).to_contain_text("No worker")

    processes.worker()
    expect_counts(tab, 1, 0)
    expect(tab.get_by_text("No documents waiting for processing")).to_be_visible()
    expect(tab.get_by_role("table")).to_have_count(0)
    expect(tab.locator("#sl-banners p")).to_have_count(0)
    tab.go_back()
    expect(row_of(tab, hopeless).get_by_role("cell").nth(3)).to_have_text("2")
    assert state_of(mended) == "completed"
    assert tab.evaluate("window.sameLoad")


def test_a_refused_retry_puts_the_row_back_and_says_why(tab, source):
    document = failed(source)
    tab.goto(QUEUE)
    tab.route(f"**{QUEUE}", lambda route: route.abort())  # so that no poll can mend the page
    held = hold_retries(tab)
    row_of(tab, document).get_by_role("button", name="Retry").click()
    expect_counts(tab, 0, 1)
    Member.objects.update(role="viewer")
    release(tab, held)
    expect(tab.locator("#sluice-notice")).to_contain_text("Only this tenant's operators")
    expect(row_of(tab, document)).to_be_visible()
    expect_counts(tab, 1, 0)
    expect(tab.get_by_role("alert")).to_contain_text("out of date")


def test_a_double_click_retries_one_document(tab, source):
    below, top = failed(source), failed(source)
    tab.goto(QUEUE)
    row_of(tab, top).get_by_role("button", name="Retry").dblclick()
    expect(tab.locator("#sluice-notice")).to_have_text("1 document is queued again.")
    expect_counts(tab, 1, 1)
    assert [state_of(top), state_of(below)] == ["waiting", "failed"]


def test_markup_stays_text_on_load_and_in_updates(tab, source):
    done = completed(source, MARKUP, text=f"Kayak {MARKUP}", metadata={MARKUP: MARKUP})
    tab.goto(QUEUE)
    document = failed(source, MARKUP)
    IndexingStatus.objects.filter(pk=document.pk).update(error_message=MARKUP)
    Attempt.objects.update(error_message=MARKUP)
    expect(tab.locator(".sl-why")).to_have_text(MARKUP)
    assert not tab.locator("#sluice img").count()
    for url in (QUEUE, address(document), address(done), "/sources/docs", "/sources/docs?q=kayak"):
        tab.goto(url)
        expect(tab.locator("#sluice")).to_contain_text(MARKUP)
        assert not tab.locator("img").count()


def test_updates_keep_focus_selection_and_typing(tab, source, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    ticked, focused = failed(source), failed(source)
    tab.goto(QUEUE)
    tab.get_by_label("Name contains").fill("half typ")
    row_of(tab, ticked).get_by_role("checkbox").check()
    row_of(tab, ticked).locator(".sl-id").select_text()
    row_of(tab, focused).get_by_role("button").focus()
    selected = tab.evaluate("String(getSelection())")
    with tab.expect_request(lambda request: request.url.count("keep=") == 2):
        pass
    failed(source), failed(source)
    expect_counts(tab, 4, 0)
    expect(row_of(tab, ticked).get_by_role("checkbox")).to_be_checked()
    expect(row_of(tab, focused).get_by_role("button")).to_be_focused()
    expect(tab.get_by_label("Name contains")).to_have_value("half typ")
    assert tab.evaluate("String(getSelection())") == selected == str(ticked.pk)


def test_polls_rest_while_the_tab_is_hidden(tab, source):
    def hide(hidden):
        tab.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", {value, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    tab.clock.install()
    tab.goto(QUEUE)
    hide(True)
    tab.evaluate("() => { const f = fetch; calls = 0; fetch = (...a) => (calls++, f(...a)); }")
    waiting(source)
    tab.clock.run_for(60_000)
    assert tab.evaluate("calls") == 0
    hide(False)
    expect_counts(tab, 0, 1)


def test_filtering_and_bulk_actions_by_keyboard(tab, source):
    first, second, spared = (failed(source, name) for name in ("plan a", "plan b", "other"))
    tab.goto(QUEUE)
    tab.get_by_role("tab", name="Failed").press("ArrowRight")
    expect(tab.get_by_role("tab", selected=True)).to_have_text("Waiting 0")
    tab.keyboard.press("Home")
    expect(tab.locator("tbody tr")).to_have_count(3)
    tab.get_by_label("Name contains").fill("plan")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(2)
    assert tab.url.endswith("?name=plan")

    row_of(tab, first).get_by_role("checkbox").press("Space")
    tab.keyboard.press("Enter")  # must not press the first row's Retry
    tab.get_by_role("button", name="Dismiss selected").press("Enter")
    expect_counts(tab, 2, 0)
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Retry all that match").press("Enter")
    expect_counts(tab, 1, 1)
    assert [*map(state_of, (first, second, spared))] == ["cancelled", "waiting", "failed"]
    expect(tab.get_by_role("tabpanel")).to_be_focused()


def test_a_late_page_keeps_what_was_typed_meanwhile(tab, source):
    failed(source, "plan")
    tab.goto(QUEUE)
    held = []
    tab.route("**/dashboard?tab=waiting*", lambda route: held.append(route), times=1)
    with tab.expect_request("**/dashboard?tab=waiting*"):
        tab.get_by_role("tab", name="Waiting").click()
    tab.get_by_label("Name contains").fill("plan")
    while not held:
        tab.wait_for_timeout(50)
    held[0].continue_()
    expect(tab.get_by_text("No documents waiting for processing")).to_be_visible()
    expect(tab.get_by_label("Name contains")).to_have_value("plan")


def test_a_file_from_the_drop_to_its_deletion(tab, source, processes, sluice_settings, tmp_path):
    (tmp_path / "boats").mkdir()
    (tmp_path / "boats" / "kayak.txt").write_text("Kayaks need a paddle.")
    (tmp_path / "huge.txt").write_text("x" * 2000)
    (tmp_path / ".DS_Store").write_text("x")
    sluice_settings(MAX_FILE_BYTES=1000)
    processes.worker()
    tab.goto("/sources/docs")
    drag = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    devtools = tab.context.new_cdp_session(tab)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": drag})
    expect(tab.locator("#sl-uploaded")).to_have_text("1 of 2 uploaded, 1 refused")
    expect(tab.locator("#sl-uploads")).to_contain_text("too large")
    expect(tab.locator("tbody")).to_contain_text("Completed")

    tab.get_by_role("link", name="kayak.txt").click()
    tab.get_by_label("Metadata, as JSON").fill('{"colour": "red"}')
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_text("The metadata is saved.")).to_be_visible()
    file = {"name": "new.txt", "mimeType": "text/plain", "buffer": b"Canoes need two paddles."}
    tab.get_by_label("Replace the content").set_input_files(file)
    tab.get_by_role("button", name="Replace", exact=True).click()
    expect(tab.locator("#sl-passages")).to_contain_text("Canoes")

    completed(source, "blue.txt", text="Canoes can be blue.", metadata={"colour": "blue"})
    tab.goto("/sources/docs")
    tab.get_by_role("link", name="red 1").click()
    expect(tab.get_by_text("1 document matches")).to_be_visible()
    tab.get_by_label("Search the passages").fill("canoe")
    tab.keyboard.press("Enter")
    expect(tab.locator("#sl-answer .sl-prose")).to_have_text(["Canoes need two paddles."])

    tab.locator("#sl-answer a").click()
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Delete").click()
    expect(tab.locator(".messagelist")).to_contain_text("Deleted")
    assert Document.objects.get().name == "blue.txt"


def test_uploading_and_retrying_without_scripts(browser, tab, live_server, source):
    document = failed(source)
    options = {"base_url": live_server.url, "storage_state": tab.context.storage_state()}
    with browser.new_context(java_script_enabled=False, **options) as context:
        plain = context.new_page()
        plain.goto("/sources/docs")
        file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"Kayaks."}
        plain.get_by_label("Drop files").set_input_files(file)
        plain.get_by_role("button", name="Upload", exact=True).click()
        expect(plain.get_by_role("link", name="a.txt")).to_be_visible()
        plain.goto(QUEUE)
        row_of(plain, document).get_by_role("button", name="Retry").click()
        expect_counts(plain, 0, 2)


def test_no_page_is_wider_than_a_phone_and_every_control_has_a_name(tab, source):
    long = "unbroken" * 40
    document = failed(source, long, external_id=long, metadata={long: "x"})
    waiting(source, long)
    tab.set_viewport_size({"width": 360, "height": 700})
    for url in (QUEUE, QUEUE + "?tab=waiting", "/sources/", "/sources/docs", address(document)):
        assert "script-src 'self'" in tab.goto(url).headers["content-security-policy"]
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, url
        for role in ("button", "link", "textbox", "searchbox", "combobox", "checkbox"):
            controls = tab.locator("#sluice").get_by_role(role)
            named = tab.locator("#sluice").get_by_role(role, name=re.compile(r"\S"))
            assert controls.count() == named.count(), (url, role)
