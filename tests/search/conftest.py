import pytest

from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.errors import ProcessingError
from tests.fixtures.servers import missing
from tests.search.embedders import EmbeddingServer


@pytest.fixture
def onnx(sluice_settings):
    """The default model, which is downloaded once."""
    sluice_settings(EMBEDDER={"BACKEND": "onnx"})
    try:
        get_embedder().warm()
    except ProcessingError as error:
        missing(error.message)
    return get_embedder()


@pytest.fixture
def embedding_server():
    with EmbeddingServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def add(tenant, source):
    """Makes a text searchable, and gives its document."""
    from sluice.ingestion.submission import submit

    def add(name, text, *, tenant=tenant, source=source, external_id=None, **metadata):
        return submit(
            tenant,
            source,
            name=name,
            text=text,
            external_id=external_id or name,
            metadata=metadata,
            inline=True,
        )

    return add
