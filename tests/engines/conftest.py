import pytest

from sluice.ingestion.submission import Item, submit_many
from sluice.metadata.feed import read_head
from sluice.metadata.filters.binding import bind
from sluice.metadata.standing import read_standing
from tests.engines.backends import ENGINES, using


# Elasticsearch shares all but its client with OpenSearch, so the contract suite does for it.
@pytest.fixture(params=[each for each in ENGINES if each.values != ("elasticsearch",)])
def index(request, transactional_db, sluice_settings):
    with using(request.param, request) as index:
        yield index


@pytest.fixture
def opensearch(request, transactional_db, sluice_settings):
    with using("opensearch", request) as index:
        yield index


@pytest.fixture
def add(tenant, source):
    """Adds a document for each metadata, and gives them."""

    def add(*metadata, text="text", inline=False, tenant=tenant, source=source):
        first = read_head(tenant).last_number
        items = [
            Item(name="doc", text=text, external_id=str(at), metadata=each)
            for at, each in enumerate(metadata, first + 1)
        ]
        return [
            document
            for start in range(0, len(items), 1000)
            for document in submit_many(tenant, source, items[start : start + 1000], inline=inline)
        ]

    return add


def tree_of(tenant, filter=None):
    return bind(read_standing(tenant).declared, filter).tree


def numbers(index, tenant, filter=None):
    return list(index.view(tenant, read_head(tenant)).numbers(tree_of(tenant, filter)))


def where(key, op, *value):
    return dict(zip(("key", "op", "value"), (key, op, *value), strict=False))


def copy_of(index, tenant):
    return index.store.load(tenant.uuid, "documents")[0]
