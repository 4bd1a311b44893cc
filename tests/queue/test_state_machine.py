"""Users and workers act in any order, against a model of what each document should be."""

from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import sluice
from sluice.ingestion import tenants
from sluice.ingestion.errors import Conflict
from sluice.ingestion.models import RUNNING, Document
from sluice.ingestion.queue import slices
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit
from tests.queue.embedders import long_text, scripted
from tests.queue.steps import claim, let_time_pass, new_source, published, submit

TEXTS = {"one": 1, "other": 1, "long": 9, "blank": 0}
IDS = st.sampled_from("abc")
LEADS_TO = {
    "retry": {"failed": "queued", "cancelled": "queued"},
    "pause": {"queued": "paused"},
    "resume": {"paused": "queued"},
    "cancel": dict.fromkeys(["queued", "paused", "failed"], "cancelled"),
    "reindex": dict.fromkeys(["completed", "failed", "cancelled"], "queued"),
}


@dataclass
class Expected:
    word: str
    state: str = "queued"
    shown: str | None = None
    attempts: int = 0


class Queue(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.source = new_source("machine")
        self.tenant = self.source.tenant
        self.expected = {}
        self.held = []

    def document(self, id_):
        return Document.objects.select_related("status").get(external_id=id_)

    @rule(id_=IDS, word=st.sampled_from(list(TEXTS)), as_file=st.booleans())
    def submit(self, id_, word, as_file):
        text = long_text(TEXTS[word], word)
        content = {"file": text.encode()} if as_file else {"text": text}
        outcome = submit(self.source, "a.md", external_id=id_, **content).outcome
        if id_ not in self.expected:
            assert outcome == "created"
            self.expected[id_] = Expected(word)
        elif (expected := self.expected[id_]).word != word or expected.state == "cancelled":
            assert outcome == "replaced"
            expected.word, expected.state = word, "queued"
        elif outcome != "unchanged":  # a failure that followed a crash deserves another go
            assert (outcome, expected.state) == ("replaced", "failed")
            expected.state = "queued"

    @precondition(lambda self: self.expected)
    @rule(data=st.data(), action=st.sampled_from([*LEADS_TO, "delete"]))
    def act(self, data, action):
        id_ = data.draw(st.sampled_from(sorted(self.expected)))
        expected, document = self.expected[id_], self.document(id_)
        if action == "delete":
            sluice.delete(self.tenant, document)
            del self.expected[id_]
        elif expected.state in LEADS_TO[action]:
            getattr(sluice, action)(self.tenant, document)
            expected.state = LEADS_TO[action][expected.state]
        else:
            with pytest.raises(Conflict):
                getattr(sluice, action)(self.tenant, document)

    @rule()
    def a_worker_claims(self):
        if batch := claim():
            self.held.append(batch)

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def a_worker_finishes_its_slice(self, data):
        slices.run(self.held.pop(data.draw(st.integers(0, len(self.held) - 1))))
        self.follow()

    @precondition(lambda self: self.held)
    @rule()
    def leases_run_out(self):
        let_time_pass()

    def follow(self):
        """Work can end a queued document, and in one way only."""
        for id_, expected in self.expected.items():
            if expected.state == "queued" and self.state(id_) != "queued":
                if TEXTS[expected.word]:
                    expected.state, expected.shown = "completed", expected.word
                else:
                    expected.state, expected.attempts = "failed", expected.attempts + 1

    def state(self, id_):
        state = self.document(id_).status.state
        return "queued" if state in ("waiting", *RUNNING) else state

    @invariant()
    def the_database_agrees(self):
        audit(self.tenant)
        for id_, expected in self.expected.items():
            document = self.document(id_)
            assert (self.state(id_), document.status.attempts) == (
                expected.state,
                expected.attempts,
            )
            shown = [expected.shown in text for text in published(document)]
            assert shown == [True] * TEXTS.get(expected.shown, 0)

    def teardown(self):
        try:
            let_time_pass()
            let_time_pass()
            drain()
            self.follow()
            assert "queued" not in [expected.state for expected in self.expected.values()]
            self.the_database_agrees()
        finally:
            tenants.delete_tenant(self.tenant)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("slice_seconds", "examples"),
    [(1e-6, 8), *(pytest.param(each, 40, marks=pytest.mark.slow) for each in (1e-6, 1000))],
)
def test_the_states_hold_whatever_users_and_workers_do(sluice_settings, slice_seconds, examples):
    sluice_settings(
        EMBEDDER=scripted(), SLICE_SECONDS=slice_seconds, MAX_TRIES=1000, LEASE_SECONDS=1000
    )
    run_state_machine_as_test(
        Queue,
        settings=settings(
            max_examples=examples,
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
