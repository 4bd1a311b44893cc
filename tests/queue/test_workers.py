"""Real workers on a real Redis."""

import pytest

import sluice
from sluice.ingestion.queue.counts import counts
from tests.fixtures.processes import wait_until


@pytest.mark.parametrize("stock", [False, True])
def test_a_worker_completes_what_is_submitted(processes, tenant, source, stock):
    processes.worker(stock=stock)
    sluice.submit_many(tenant, source, [sluice.Item(name=f"{n}", text="Hello") for n in range(50)])
    sluice.submit(tenant, source, name="a.md", file=b"---\nkind: note\n---\n# Title\n\nBody")
    wait_until(lambda: counts(tenant)["completed"] == 51, 30)


def test_inline_needs_no_redis(tenant, source):
    document = sluice.submit(tenant, source, name="a", text="Hello", inline=True)
    assert (document.outcome, document.status.state, document.passage_count) == (
        "created",
        "completed",
        1,
    )
