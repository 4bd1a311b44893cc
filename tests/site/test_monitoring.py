from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from sluice.ingestion.models import Activity, IndexingStatus
from sluice.ingestion.submission import submit
from sluice.ingestion.tenants import pause_tenant
from tests.fixtures.processes import wait_until
from tests.site.clients import CORRUPT_PDF


@pytest.fixture
def scrape(client, sluice_settings):
    """Gives {(name, each label's value): number}."""
    sluice_settings(METRICS_TOKEN="let-me-in")

    def scraped():
        response = client.get("/api/v1/metrics", HTTP_AUTHORIZATION="Bearer let-me-in")
        return {
            (sample.name.removeprefix("sluice_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(response.text)
            for sample in family.samples
        }

    return scraped


@pytest.fixture
def backlog(tenant, source):
    """One document that has completed, one that has failed, and two that wait."""
    submit(tenant, source, name="done", text="Done.", inline=True)
    submit(tenant, source, name="broken.pdf", file=CORRUPT_PDF, inline=True)
    first = submit(tenant, source, name="first", text="First.")
    submit(tenant, source, name="second", text="Second.")
    an_hour_ago = timezone.now() - timedelta(hours=1)
    IndexingStatus.objects.filter(document=first).update(queued_at=an_hour_ago)


def problems(client):
    response = client.get("/api/v1/health")
    body = response.json()
    return response.status_code, body["status"], [problem["code"] for problem in body["problems"]]


def status(*arguments):
    output = StringIO()
    try:
        call_command("sluice_status", *arguments, stdout=output)
    except CommandError as error:
        return error.returncode, f"{output.getvalue()}{error}"
    return 0, output.getvalue()


def test_health_follows_the_workers_and_redis(client, processes, redis_server):
    assert problems(client) == (200, "degraded", ["no_worker"])
    assert status()[0] == 1
    processes.worker()
    wait_until(lambda: problems(client) == (200, "ok", []))
    assert status()[0] == 0
    redis_server.kill()
    assert problems(client) == (200, "degraded", ["redis_down"])
    code, text = status()
    assert code == 1
    assert "Redis doesn't answer" in text


def test_an_inline_site_is_healthy_without_redis(client, db, sluice_settings):
    sluice_settings(INLINE=True)
    assert problems(client) == (200, "ok", [])


def test_an_index_that_cannot_be_reached_is_named(client, db, scrape, sluice_settings):
    sluice_settings(INLINE=True, INDEX_FOLDER=f"{__file__}/index")
    assert problems(client) == (200, "degraded", ["index_down"])
    assert scrape()["index_up",] == 0


@pytest.mark.parametrize("ask", ["health", "status"])
def test_a_database_without_its_tables_is_down(client, db, ask):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE sluice_ingestion_ledger RENAME TO gone")
    if ask == "health":
        assert problems(client) == (503, "down", ["database_down"])
    else:
        assert status()[0] == 2


def test_status_reports_the_backlog_and_can_limit_the_wait(backlog, sluice_settings):
    sluice_settings(INLINE=True)
    code, text = status("--max-wait", "7200")
    assert code == 0
    assert all(part in text for part in ("2 waiting", "1 completed", "1 corrupt", " s (acme)"))
    assert status("--max-wait", "60")[0] == 1


def test_metrics_give_the_backlog_the_oldest_wait_and_the_failures(scrape, backlog, tenant):
    metrics = scrape()
    assert metrics["documents", "acme", "waiting"] == 2
    assert metrics["documents", "acme", "completed"] == 1
    assert metrics["documents", "acme", "running"] == 0
    assert metrics["failed_documents", "acme", "corrupt"] == 1
    assert metrics["oldest_wait_seconds", "acme"] >= 3600
    assert metrics["redis_up",] == 0
    pause_tenant(tenant)
    assert ("oldest_wait_seconds", "acme") not in scrape()


def test_metrics_give_the_stage_times_of_the_last_whole_period(scrape, tenant):
    for minutes, seconds in [(1, 1), (6, 2), (11, 4)]:
        start = timezone.now() - timedelta(minutes=minutes)
        Activity.objects.create(tenant=tenant, period=start, parsing=seconds, completed=seconds)
    metrics = scrape()
    assert metrics["recent_stage_seconds", "acme", "parsing"] == 2
    assert metrics["recent_documents", "acme", "completed"] == 2


def test_index_lag_ends_when_the_index_is_saved(transactional_db, scrape, backlog):
    assert scrape()["index_lag_changes", "acme", "metadata"] > 0
    call_command("sluice_reindex", "acme", stdout=StringIO())
    metrics = scrape()
    assert metrics["index_lag_changes", "acme", "metadata"] == 0
    assert metrics["index_lag_changes", "acme", "passages"] == 0


@pytest.mark.parametrize("token", [None, "", "let-me-in"])
def test_metrics_are_closed_to_others(client, api, django_user_model, sluice_settings, token):
    sluice_settings(METRICS_TOKEN=token)
    assert api.get("/api/v1/metrics").status_code == 401
    for header in ("", "Bearer ", "Bearer None", "Bearer lét-me-in", "Basic let-me-in"):
        assert client.get("/api/v1/metrics", HTTP_AUTHORIZATION=header).status_code == 401
    client.force_login(django_user_model.objects.create(username="u", is_staff=True))
    assert client.get("/api/v1/metrics").status_code == 401


def test_a_superuser_may_read_the_metrics(admin_client):
    assert "sluice_workers" in admin_client.get("/api/v1/metrics").text
