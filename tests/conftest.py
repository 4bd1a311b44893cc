import pytest
from rest_framework.test import APIClient

from project.home import CHECKOUT
from sluice.ingestion.models import Source, Tenant

pytest_plugins = [
    "tests.fixtures.servers",
    "tests.fixtures.processes",
    "tests.fixtures.staff",
    "tests.engines.servers",
]


@pytest.fixture
def tenant(db):
    return Tenant.objects.create(slug="acme")


@pytest.fixture
def outsider(db):
    """Another tenant, who must never reach anything of `tenant`'s."""
    return Tenant.objects.create(slug="outsider")


@pytest.fixture
def source(tenant):
    return Source.objects.create(tenant=tenant, code="docs")


@pytest.fixture
def api_for(db):
    """Makes a client with a new key: `api_for(tenant, access="read")`."""
    from sluice.ingestion.tenants import create_key

    def client(tenant, **fields):
        _, secret = create_key(tenant, **fields)
        return APIClient(HTTP_AUTHORIZATION=f"Bearer {secret}")

    return client


@pytest.fixture
def api(api_for, tenant):
    return api_for(tenant)


@pytest.fixture
def outsider_api(api_for, outsider):
    return api_for(outsider)


@pytest.fixture
def sluice_settings(settings):
    """Changes keys of the `SLUICE` setting until the test ends."""

    def change(**keys):
        settings.SLUICE = settings.SLUICE | keys

    return change


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets, kept beside the checkout."""
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The public data sets are not in ../shared/data.")
    return folder
