"""Real workers on a real Redis."""

import signal

import pytest
from django.db import connection, transaction

import sluice
from sluice.ingestion.models import Attempt, IndexingStatus
from sluice.ingestion.queue import broker, sweep
from sluice.ingestion.queue.counts import counts
from sluice.ingestion.queue.health import queue_health
from sluice.ingestion.queue.worker import Worker
from tests.fixtures.processes import wait_until
from tests.queue.audit import audit
from tests.queue.embedders import KILLS_THE_WORKER, long_text, scripted
from tests.queue.steps import claim, flood, new_source, status, submit
from tests.queue.threads import at_once

slow = pytest.mark.slow


def completed(document):
    return wait_until(lambda: status(document).state == "completed")


def test_a_tenant_has_one_turn_queued_however_much_it_submits(processes, source, redis_server):
    queue = broker.rq_queue("sluice")
    for name in "abc":
        submit(source, name)
    submit(new_source("other"))
    sweep.sweep()
    assert queue.count == 2
    queue.empty()
    sweep.sweep()
    assert queue.count == 2


@pytest.mark.parametrize("stock", [False, True])
def test_a_burst_worker_drains_the_backlog(processes, tenant, source, stock):
    flood(source, 50)
    submit(source, "a.md", file=b"# Title\n\nBody")
    assert processes.worker("--burst", stock=stock).wait() == 0
    assert counts(tenant)["completed"] == Attempt.objects.count() == 51
    assert not broker.rq_queue("sluice").connection.keys("rq:job:*")
    audit(tenant)


def test_what_was_submitted_while_redis_was_down_completes_unasked(processes, source, redis_server):
    redis_server.kill()
    document = submit(source)
    assert not queue_health().redis_up
    redis_server.start()
    assert queue_health().unattended == ["sluice"]
    worker = processes.worker()
    completed(document)
    assert (queue_health().workers, queue_health().unattended) == (1, [])
    processes.kill(worker)
    wait_until(lambda: queue_health().unattended == ["sluice"], 20)


@slow
def test_the_stock_pool_works_with_the_sweep_beside_it(processes, tenant, source, redis_server):
    flood(source, 20)
    broker.rq_queue("sluice").connection.flushall()
    processes.manage("rqworker-pool", "sluice-priority", "sluice", "--num-workers", 2)
    processes.manage("sluice_sweep")
    wait_until(lambda: counts(tenant)["completed"] == 20)


@slow
def test_a_worker_outlasts_the_loss_of_redis(processes, source, redis_server, sluice_settings):
    sluice_settings(EMBEDDER=scripted(seconds=0.02))
    worker = processes.worker()
    for moment in ("idle", "working"):
        completed(submit(source, moment))
        if moment == "working":
            running = submit(source, "long", long_text(50))
            wait_until(lambda running=running: status(running).progress)
        redis_server.kill()
        if moment == "working":
            completed(running)
        document = submit(source, f"after {moment}")
        redis_server.start()
        completed(document)
        wait_until(lambda: queue_health().workers == 1, 30)
    assert worker.poll() is None


def test_a_worker_outlasts_the_loss_of_redis_in_its_last_step_of_starting(redis_server, caplog):
    worker = Worker([queue := broker.rq_queue("sluice")], connection=queue.connection)
    worker.subscribe = redis_server.kill
    worker.bootstrap("WARNING")
    redis_server.start()
    assert "the worker goes on" in caplog.text


@slow
def test_a_file_that_kills_its_worker_ends_failed_and_the_rest_complete(
    processes, tenant, source, sluice_settings
):
    sluice_settings(EMBEDDER=scripted(), LEASE_SECONDS=2, MAX_TRIES=2)
    flood(source, 3, prefix="before")
    culprit = submit(source, text=KILLS_THE_WORKER)
    flood(source, 3, prefix="after")
    processes.worker(stock=True)
    processes.manage("sluice_sweep")
    wait_until(lambda: (counts(tenant)["failed"], counts(tenant)["completed"]) == (1, 6))
    assert status(culprit).error_code == "worker_lost"
    audit(tenant)


@slow
def test_a_call_longer_than_the_lease_is_not_taken_for_a_crash(processes, source, sluice_settings):
    sluice_settings(EMBEDDER=scripted(seconds=6), LEASE_SECONDS=3)
    document = submit(source)
    processes.worker()
    wait_until(lambda: status(document).state == "indexing")
    completed(document)
    assert Attempt.objects.count() == 1


def test_a_clean_shutdown_costs_no_try(processes, source, sluice_settings):
    sluice_settings(EMBEDDER=scripted(seconds=0.05))
    document = submit(source, text=long_text(1000))
    worker = processes.worker()
    wait_until(lambda: status(document).progress)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
    left = IndexingStatus.objects.values_list("state", "tries", "lease_until").get()
    assert left == ("waiting", 0, None)


def test_a_hosts_open_transaction_holds_up_only_its_own_tenant(transactional_db, tenant, source):
    if connection.vendor != "postgresql":
        pytest.skip("On SQLite any transaction that writes holds up all others.")
    document = submit(source)
    submit(new_source("other"))
    with transaction.atomic():
        sluice.update(tenant, document, name="held")
        [batch] = at_once(1, lambda _: claim())
    assert batch.tenant.slug == "other"


@slow
def test_a_site_without_time_zones_works(processes, tenant, source, tmp_path):
    (tmp_path / "naive.py").write_text("from tests.settings import *\nUSE_TZ = False")
    env = {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "naive"}
    script = (
        "import sluice; sluice.submit('acme', 'docs', name='a', text='Hello', inline=True);"
        "assert sluice.search('acme', 'hello', filter="
        "{'key': '$created_at', 'op': '>', 'value': 2020}).results"
    )
    assert processes.manage("shell", "-c", script, env=env).wait() == 0
    submit(source)
    assert processes.worker("--burst", env=env).wait() == 0
    assert counts(tenant)["completed"] == 2


def test_an_idle_worker_is_listed_again_after_redis_was_emptied(processes, redis_server):
    processes.worker()
    wait_until(lambda: queue_health().workers == 1)
    broker.rq_queue("sluice").connection.flushall()
    wait_until(lambda: queue_health().workers == 1, 30)
