import pytest

from sluice.ingestion.embedding import get_embedder
from tests.queue.embedders import scripted


@pytest.fixture
def embedder(sluice_settings):
    """Each slice has time for one call of it, of up to four passages."""
    sluice_settings(EMBEDDER=scripted(), SLICE_SECONDS=1e-6)
    return get_embedder()


@pytest.fixture
def batching(sluice_settings):
    """An embedder, and slices with time for everything."""
    sluice_settings(EMBEDDER=scripted(), SLICE_SECONDS=1000)
    return get_embedder()
