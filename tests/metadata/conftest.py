import pytest

from tests.metadata.shelves import Shelf


@pytest.fixture
def shelf(tenant):
    return Shelf(tenant)
