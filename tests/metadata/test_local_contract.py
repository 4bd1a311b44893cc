import pytest

from sluice.metadata.indexes.local import followers, matching, sketches, storage, strings
from tests.metadata.contract import IndexContract


class TestLocalIndex(IndexContract):
    pass


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_the_paths_of_a_large_index_agree_with_the_evaluator(monkeypatch):
    """With thresholds so low that a few documents are saved, merged, mapped and scanned."""
    monkeypatch.setattr(followers, "TAIL", 2)
    monkeypatch.setattr(followers, "BATCH", 2)
    monkeypatch.setattr(followers.Follower, "save_in_background", lambda *_: None)
    monkeypatch.setattr(storage, "MAPPED_FROM", 0)
    monkeypatch.setattr(strings, "_SHORT_TEXT", 0)
    monkeypatch.setattr(sketches, "WORTH_FROM", 0)
    monkeypatch.setattr(matching, "_FEW", 0)
    contract = IndexContract()
    contract.EXAMPLES = 100
    contract.test_it_agrees_with_the_plain_evaluator_through_writes_and_rollbacks()
