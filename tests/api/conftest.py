import pytest

from sluice.ingestion.models import Source
from sluice.ingestion.submission import submit

RED = {"key": "$name", "op": "=", "value": "red"}


@pytest.fixture
def document(tenant, source):
    return submit(tenant, source, name="Tents", text="Dry the tent before packing.", inline=True)


@pytest.fixture
def pair(tenant, source):
    """A document named red and one named blue, both waiting."""
    return [
        submit(tenant, source, name=team, text=team, external_id=team) for team in ("red", "blue")
    ]


@pytest.fixture
def red_api(api_for, tenant, pair):
    return api_for(tenant, scope_filter=RED)


@pytest.fixture
def notes_api(api_for, tenant):
    """Its key reaches only another source of the same tenant."""
    Source.objects.create(tenant=tenant, code="notes")
    return api_for(tenant, scope_sources=["notes"])
