from django.contrib.admin.models import LogEntry

from sluice.dashboard.queue import actions
from sluice.ingestion.models import Source
from sluice.ingestion.queue.turns import drain
from tests.dashboard.records import QUEUE, Page, failed, post, state_of, waiting

RETRY, DISMISS = QUEUE + "/retry", QUEUE + "/dismiss"


def test_a_retry_waits_and_then_fails_with_one_more_attempt(operator, source):
    document = failed(source)
    failed_at = document.status.updated_at
    assert post(operator, RETRY, only=document.pk).status_code == 200
    page = Page(operator, QUEUE, tab="waiting")
    assert page.tabs == ["Failed 0", "Waiting 1"]
    assert page.texts("td")[3:] == ["1", ""]
    [clicked] = page.attributes("td time", "datetime")
    assert clicked > failed_at.isoformat()
    assert LogEntry.objects.get().object_id == str(document.pk)

    assert post(operator, RETRY, only=document.pk).status_code == 409
    drain()
    page = Page(operator, QUEUE)
    assert page.tabs == ["Failed 1", "Waiting 0"]
    assert page.texts("td")[3] == "2"
    assert page.attributes("td time", "datetime")[0] > clicked


def test_a_rows_button_acts_on_that_row_alone(operator, source):
    pressed, ticked = failed(source), failed(source)
    post(operator, RETRY, only=pressed.pk, id=ticked.pk)
    assert [state_of(pressed), state_of(ticked)] == ["waiting", "failed"]


def test_dismissing_leaves_what_someone_has_retried_meanwhile(operator, source):
    chosen, spared, retried = failed(source), failed(source), waiting(source)
    answer = post(operator, DISMISS, id=[chosen.pk, retried.pk]).json()
    assert answer["message"] == "1 failure is dismissed. 1 was no longer failed."
    assert [*map(state_of, (chosen, spared, retried))] == ["cancelled", "failed", "waiting"]


def test_selecting_nothing_does_not_mean_everything(operator, source):
    document = failed(source)
    assert post(operator, RETRY).status_code == post(operator, RETRY, id="x").status_code == 400
    assert state_of(document) == "failed"


def test_all_that_match_means_the_filters_of_the_page(superuser, source, foreign):
    other = Source.objects.create(tenant=source.tenant, code="other")
    wanted, *spared = failed(source, "foreign too"), failed(source, "b"), failed(other, "foreign")
    page = Page(superuser, QUEUE, tenant="acme", source="docs", name="foreign")
    post(superuser, *page.attributes("#sl-list", "action"), all=1)
    assert state_of(wanted) == "waiting"
    assert {*map(state_of, [*spared, foreign])} == {"failed"}


def test_all_comes_in_rounds_and_retries_each_once(superuser, source, foreign, monkeypatch):
    monkeypatch.setattr(actions, "CHUNK", 2)
    monkeypatch.setattr(actions, "ROUND_SECONDS", 0)
    documents = [foreign, *(failed(source) for _ in range(3))]
    answer, rounds = {"more": {"all": 1}}, 0
    while answer["more"]:
        answer = post(superuser, RETRY, **{"all": 1} | answer["more"]).json()
        rounds += 1
        drain()  # they fail again between the rounds
    assert (rounds, answer["message"]) == (3, "4 documents are queued again.")
    assert {(state_of(each), each.status.attempts) for each in documents} == {("failed", 2)}


def test_a_plain_form_returns_to_its_page_with_a_message(operator, source):
    referer = {"Referer": f"http://testserver{QUEUE}?source=docs"}
    response = operator.post(RETRY, {"only": failed(source).pk}, headers=referer, follow=True)
    assert response.redirect_chain == [(referer["Referer"], 302)]
    assert "1 document is queued again." in response.text
    assert operator.post(RETRY, headers={"Referer": "https://example.com/"}).url == QUEUE


def test_a_tenant_is_paused_and_resumed_from_the_panel(operator, tenant):
    for paused in (True, False):
        post(operator, *Page(operator, QUEUE).attributes("#sl-tenants form", "action"))
        tenant.refresh_from_db()
        assert tenant.paused is paused
    assert LogEntry.objects.count() == 2
