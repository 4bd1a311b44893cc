"""The scheduler, on a clock that only work moves."""

from collections import Counter

import pytest

from sluice.ingestion import tenants
from sluice.ingestion.conf import conf
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.models import Ledger, Plan
from sluice.ingestion.queue import batches, pipeline, publishing, slices, turns
from sluice.ingestion.queue.sweep import recover
from tests.queue.embedders import long_text, scripted
from tests.queue.steps import claim, flood, new_source, step, submit

pytestmark = pytest.mark.django_db
PASSAGE_SECONDS = 0.05


class Clock:
    now = 0

    def shares(self, count):
        spent = Counter()
        for _ in range(count):
            before = self.now
            spent[step().tenant.slug] += self.now - before
        return {slug: seconds / spent.total() for slug, seconds in spent.items()}


@pytest.fixture
def clock(sluice_settings, monkeypatch):
    sluice_settings(EMBEDDER=scripted(batch_size=1))
    clock = Clock()
    get_embedder().before = lambda texts: setattr(clock, "now", clock.now + PASSAGE_SECONDS)
    for module in (batches, pipeline, publishing, slices):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    return clock


def test_time_is_shared_by_weight_whatever_the_documents_sizes(clock):
    flood(new_source("one", weight=1), 2, long_text(100))
    flood(new_source("two", weight=2), 300)
    flood(new_source("four", weight=4), 5, long_text(100))
    assert clock.shares(70) == pytest.approx({"one": 1 / 7, "two": 2 / 7, "four": 4 / 7}, rel=0.1)


def test_a_changed_weight_applies_to_the_backlog(clock):
    for slug in "ab":
        flood(new_source(slug), 3, long_text(100))
    assert clock.shares(10)["a"] == pytest.approx(0.5, abs=0.06)
    tenants.change_tenant("a", weight=3)
    assert clock.shares(32)["a"] == pytest.approx(0.75, abs=0.06)


def test_a_tenant_that_was_idle_goes_next_but_has_saved_little(clock):
    for slug in "ab":
        flood(new_source(slug), 2, long_text(100))
    clock.shares(30)
    flood(new_source("late"), 2, long_text(100))
    assert step().tenant.slug == "late"
    assert clock.shares(15)["late"] < 0.5


def test_a_slice_ends_early_for_a_tenant_that_was_idle_and_for_no_other(clock):
    for slug in "ab":
        flood(new_source(slug), 2, long_text(100))
    clock.shares(4)
    began = clock.now
    step()
    assert clock.now - began > conf().SLICE_SECONDS

    began, batch = clock.now, claim()
    submit(new_source("late"))
    slices.run(batch)
    assert clock.now - began < conf().SLICE_SECONDS / 2
    assert step().tenant.slug == "late"


def test_time_used_while_nobody_waited_is_no_debt(clock):
    first = new_source("first")
    submit(first)
    get_embedder().before, tick = lambda texts: setattr(clock, "now", 100), get_embedder().before
    step()
    get_embedder().before = tick
    flood(new_source("flood"), 2, long_text(100))
    clock.shares(2)
    submit(first, "second")
    assert step().tenant.slug == "first"


def test_an_idle_worker_is_borrowed_and_given_back():
    flood(new_source("big"), 10)
    held = [claim(), claim()]
    assert [batch.tenant.slug for batch in held] == ["big", "big"]
    submit(new_source("small"))
    Ledger.objects.filter(tenant__slug="small").update(used=1000)
    slices.run(held[1])
    assert claim().tenant.slug == "small"


def test_priority_goes_ahead_but_never_starves_the_rest(clock):
    gold = Plan.objects.create(name="gold", queue="sluice-priority")
    flood(new_source("free"), 2, long_text(100))
    flood(new_source("gold", plan=gold), 2, long_text(100))
    served = Counter()
    for order, _ in zip(turns._orders(["sluice", "sluice-priority"]), range(20), strict=False):
        slices.run(batch := claim(*order))
        served[batch.tenant.slug] += 1
    assert served == {"gold": 16, "free": 4}


def test_a_queue_of_its_own_gives_a_tenant_workers_of_its_own():
    plan = Plan.objects.create(name="own")
    flood(new_source("vip", plan=plan), 2)
    Plan.objects.update(queue="own")
    assert claim("sluice") is None
    Ledger.objects.update(queue="sluice")
    recover()
    assert claim("own").tenant.slug == "vip"
