"""On SQLite, which can count a query's steps, no small job's cost grows with the tenant."""

import pytest
from django.db import connection

import sluice
from sluice.ingestion.documents import list_documents
from sluice.ingestion.models import Ledger
from sluice.ingestion.queue import actions, counts, leases, sweep
from sluice.ingestion.writing import writing
from tests.queue.steps import step, submit


def small_jobs(tenant, source, name):
    document = submit(source, name, "", inline=True)
    sluice.submit_many(tenant, source, [sluice.Item(name=name, text=text) for text in "ab"])
    submit(source, name, external_id=name)
    for choice in ({"status": "failed"}, {"external_id": name}, {"ids": [document.pk]}):
        list_documents(tenant, **choice)
        actions.act_on(tenant, "resume", **choice)
    Ledger.objects.update(pace=None)
    step()
    counts.counts(tenant)
    sweep.recover()
    with writing(tenant) as write:
        leases.expire(write)
    sluice.reindex(tenant, document)
    sluice.delete(tenant, document)


def test_small_jobs_cost_the_same_behind_a_long_backlog(tenant, source):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite counts steps.")

    def steps(name):
        counted = []
        connection.connection.set_progress_handler(lambda: counted.append(1), 1)
        small_jobs(tenant, source, name)
        connection.connection.set_progress_handler(None, 1)
        return len(counted)

    steps("first")
    before = steps("short")
    for thousand in range(3):
        items = [sluice.Item(name="n", text=f"Note {thousand} {n}") for n in range(1000)]
        sluice.submit_many(tenant, source, items)
    assert steps("long") < before + 3000
