from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sluice.dashboard import listing
from sluice.dashboard.queue import selection
from sluice.ingestion.models import Activity, IndexingStatus, Source, Tally, Tenant
from sluice.ingestion.queue import actions
from sluice.ingestion.tenants import pause_tenant
from tests.dashboard.records import MARKUP, QUEUE, Page, address, completed, failed, waiting

COLUMNS = ["Document ID", "Source", "Last Update", "Attempts", "Actions"]


def change_status(document, **fields):
    IndexingStatus.objects.filter(pk=document.pk).update(**fields)


def run(document, state, **fields):
    change_status(document, state=state, lease_until=timezone.now() + timedelta(hours=1), **fields)


def test_empty_tabs_show_a_sentence_and_no_grid(operator):
    first, second = Page(operator, QUEUE), Page(operator, QUEUE, tab="waiting")
    assert first.text("#sluice h1") == "Document Processing Queue"
    assert first.tabs == ["Failed 0", "Waiting 0"]
    assert first.text("[aria-selected=true]") == "Failed 0"
    assert first.text("#sl-rows") == "No failed documents"
    assert second.text("#sl-rows") == "No documents waiting for processing"
    assert not first.texts("table") + second.texts("table")


def test_a_failed_row_has_its_links_reason_attempts_and_retry(operator, source):
    document = failed(source)
    completed(source)
    page = Page(operator, QUEUE)
    assert page.texts("th") == COLUMNS
    assert page.texts("tbody a") == [str(document.pk), "docs"]
    assert page.attributes("tbody a", "href") == [address(document), "/sources/docs"]
    assert page.text(".sl-why") == document.status.error_message
    assert page.texts("td")[2:4] == [f"{document.status.updated_at:%Y-%m-%d %H:%M:%S}", "1"]
    assert page.attributes("tbody button", "aria-label") == ["Retry"]


def test_waiting_holds_the_queued_paused_and_running_and_says_why(operator, source, redis_url):
    names = ["parsing", "indexing", "paused", "first", "second", "backing off"]
    parsing, indexing, paused, _, _, backing_off = (waiting(source, name) for name in names)
    run(parsing, "parsing")
    run(indexing, "indexing", progress=0.4)
    actions.pause(source.tenant, paused)
    soon = timezone.now() + timedelta(minutes=30, seconds=59)
    change_status(backing_off, not_before=soon, error_message="The embedder is busy.")
    actions.cancel(source.tenant, waiting(source, "cancelled"))

    page = Page(operator, QUEUE, tab="waiting")
    assert page.tabs == ["Failed 0", "Waiting 6"]
    assert page.texts("th") == COLUMNS
    assert not page.texts("td:last-child *")
    assert dict(zip(page.names, page.texts(".sl-why"), strict=True)) == {
        "parsing": "Step 1 of 3: reading the file.",
        "indexing": "Step 3 of 3: indexing, 40% done.",
        "paused": "Paused. It waits until someone resumes it.",
        "first": "Next in line. No worker is listening.",
        "second": "Number 2 in line. No worker is listening.",
        "backing off": "Trying again in 30 min. No worker is listening. The embedder is busy.",
    }
    pause_tenant(source.tenant)
    assert "Next in line. Its tenant is paused." in Page(operator, QUEUE, tab="waiting").html


def test_banners_tell_of_no_worker_and_of_no_redis(operator, source, redis_server):
    waiting(source)
    assert "No worker" in Page(operator, QUEUE).text("#sl-banners p")
    redis_server.kill()
    assert "Redis is down" in Page(operator, QUEUE).text("#sl-banners p")


def test_a_site_that_processes_inline_needs_no_banner(operator, sluice_settings):
    sluice_settings(INLINE=True)
    assert not Page(operator, QUEUE).texts("#sl-banners p")


def test_filters_narrow_the_rows_and_stay_in_the_links(superuser, source, foreign):
    other = Source.objects.create(tenant=source.tenant, code="other")
    failed(source, "Report 100%.txt")
    locked = failed(other, "locked.pdf")
    change_status(locked, error_code="encrypted")
    Tally.objects.filter(source=other, state="failed").update(error_code="encrypted")

    def names(**query):
        return set(Page(superuser, QUEUE, **query).names)

    assert names(tenant="acme") == {"Report 100%.txt", "locked.pdf"}
    assert names(source="docs") == {"Report 100%.txt", "foreign.txt"}
    assert names(tenant="acme", source="docs") == names(name="REPORT") == {"Report 100%.txt"}
    assert names(cause="encrypted") == {"locked.pdf"}
    assert MARKUP in Page(superuser, QUEUE, source=MARKUP).texts("option[selected]")
    assert names(tenant="nobody") == names(cause="encrypted", source="docs") == set()

    page = Page(superuser, QUEUE, tenant="acme")
    assert page.tabs == ["Failed 2", "Waiting 0"]
    assert "Password-protected 1" in page.texts("#sl-causes a")
    assert all("tenant=acme" in a for a in page.attributes("[role=tab], #sl-causes a", "href"))


@pytest.mark.parametrize("rare", [1, 900])
def test_a_name_is_text_in_any_case_however_common(operator, source, foreign, monkeypatch, rare):
    monkeypatch.setattr(selection, "RARE", rare)
    monkeypatch.setattr(listing, "TRIED_FIRST", 1)
    failed(source, "Ärger (1).txt"), failed(source, "100%_foreign"), completed(source, "ärger (2")
    for name, found in {
        "ärger (": "Ärger (1).txt",
        "%": "100%_foreign",
        "FOR": "100%_foreign",
    }.items():
        assert Page(operator, QUEUE, name=name).names == [found]


def test_a_source_link_names_the_tenant_only_when_the_code_is_ambiguous(
    superuser, operator, source, foreign
):
    failed(source)
    assert Page(operator, QUEUE).attributes("td:nth-child(2) a", "href") == ["/sources/docs"]
    links = Page(superuser, QUEUE).attributes("td:nth-child(2) a", "href")
    assert links == ["/sources/docs?tenant=acme", "/sources/docs?tenant=outsider"]


def test_pages_miss_and_repeat_nothing_among_equal_times(operator, source, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    documents = [waiting(source, str(number)) for number in range(7)]
    actions.pause(source.tenant, documents[3])
    IndexingStatus.objects.update(updated_at=timezone.now())
    seen, links = [], [QUEUE + "?tab=waiting"]
    while links:
        page = Page(operator, links[0])
        seen += page.names
        links = page.attributes("[rel=next]", "href")
    assert sorted(seen) == list("0123456")


def test_an_emptied_page_gives_way_to_the_first(operator, source, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    old, _ = failed(source, "old"), failed(source, "new")
    [second] = Page(operator, QUEUE).attributes("[rel=next]", "href")
    actions.cancel(source.tenant, old)
    assert Page(operator, second).names == ["new"]


def test_a_row_in_use_stays_until_it_no_longer_belongs(operator, source, foreign, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    old, _ = failed(source, "old"), failed(source, "new")
    assert Page(operator, QUEUE, keep=[old.pk, foreign.pk]).names == ["new", "old"]
    actions.retry(source.tenant, old)
    assert Page(operator, QUEUE, keep=old.pk).names == ["new"]


@pytest.mark.parametrize("junk", ["\0", "_", "9" * 40, "0001-01-01T00:00+23:00_" + "0" * 32])
def test_junk_in_the_address_is_no_error(operator, source, junk):
    document = completed(source)
    for url in (QUEUE, QUEUE + "/find", "/sources/", "/sources/docs", address(document)):
        for names in (["after", "keep"], ["tab", "source", "cause", "name", "q", "state"], ["key"]):
            assert operator.get(url, dict.fromkeys(names, junk)).status_code == 200


def test_a_document_is_found_by_its_uuid_or_external_id(operator, source):
    document = completed(source, external_id="inv/7")
    for wanted in (f" {document.pk} ", document.pk.hex.upper(), "inv/7"):
        assert operator.get(QUEUE + "/find", {"q": wanted}).url == address(document)
    other = Source.objects.create(tenant=source.tenant, code="other")
    twin = completed(other, external_id="inv/7")
    links = Page(operator, QUEUE + "/find", q="inv/7").attributes(".sl-items a", "href")
    assert set(links) == {address(document), address(twin)}
    assert "No document has" in Page(operator, QUEUE + "/find", q="inv/8").text(".sl-none")


def test_the_panel_and_charts_add_up_the_activity(superuser, source, outsider):
    now = timezone.now()
    change_status(waiting(source, "old"), queued_at=now - timedelta(hours=2, seconds=1))
    waiting(source, "new")
    period = now.replace(minute=now.minute // 5 * 5, second=0, microsecond=0)
    figures = {"period": period, "started": 10, "completed": 9, "failed": 1}
    Activity.objects.create(tenant=source.tenant, worked=30, waited=50, **figures)
    Activity.objects.create(tenant=outsider, worked=10, waited=10, **figures)
    Activity.objects.create(tenant=outsider, period=period - timedelta(days=1), completed=500)

    page = Page(superuser, QUEUE)
    assert page.texts(".sl-tenant p") == [
        "Backlog 2 · oldest 2 h 0 min",
        "75% of worker time",
        "No backlog",
        "25% of worker time",
    ]
    assert page.texts(".sl-chart h2 + p") == ["18 completed · 2 failed", "3.0 s on average"]
    assert Page(superuser, QUEUE, tenant="acme").texts(".sl-figure") == ["9", "5.0 s"]


def test_the_number_of_queries_does_not_grow(superuser, source, redis_url):
    def fill(source, count):
        for number in range(count):
            failed(source)
            waiting(source, f"{count}.{number}")
        return completed(source, str(count), metadata={"year": count})

    def queries():
        urls = [QUEUE, QUEUE + "?tab=waiting", "/sources/", "/sources/docs", address(document)]
        for url in [*urls, "/sources/docs?key=year&op=empty"]:
            superuser.get(url)  # brings the index up to date
            with CaptureQueriesContext(connection) as made:
                superuser.get(url)
            yield len(made)

    document = fill(source, 1)
    few = list(queries())
    fill(source, 3)
    for slug in "abc":
        fill(Source.objects.create(tenant=Tenant.objects.create(slug=slug), code=slug), 2)
    assert list(queries()) == few
