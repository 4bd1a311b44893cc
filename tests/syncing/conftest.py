import math

import pytest

from sluice.ingestion.models import Document, Sync
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.syncing import advance, describe_sync, sync_now


def state_of(source):
    return describe_sync(Sync.objects.get(source=source))


def step(source, deadline=math.inf):
    """One slice, whether or not it is due. A deadline of 0 allows one step."""
    advance(Sync.objects.get(source=source), deadline)
    return state_of(source)


def run(source):
    """A run through the queue, with its documents. Gives the counts that aren't 0."""
    sync_now(source.tenant, source)
    drain()
    return {word: count for word, count in state_of(source)["counts"].items() if count}


def texts(source):
    """What is published, by name."""
    return {
        document.name: "\n".join(p.text for p in document.published.passages.order_by("ordinal"))
        for document in Document.objects.filter(source=source, published__isnull=False)
    }


@pytest.fixture
def folder(tmp_path, sluice_settings, monkeypatch):
    monkeypatch.setattr("sluice.ingestion.syncing.folder.SETTLE_SECONDS", -1)
    sluice_settings(FOLDER_ROOTS=[tmp_path / "{tenant}", tmp_path / "shared"])
    for name in ("acme/files", "outsider", "shared", "private"):
        (tmp_path / name).mkdir(parents=True)
    return tmp_path / "acme" / "files"
