import pytest
from django.conf import settings

from sluice.ingestion.models import Source
from tests.dashboard.records import failed


@pytest.fixture
def viewer(staff_client, tenant):
    return staff_client({tenant: "viewer"})


@pytest.fixture
def superuser(staff_client):
    return staff_client(is_superuser=True)


@pytest.fixture
def foreign(outsider):
    """A failed document of the outsider's, in a source with the same code as `source`."""
    source = Source.objects.create(tenant=outsider, code="docs")
    return failed(source, "foreign.txt", external_id="foreign-1")


@pytest.fixture
def tab(page, live_server, operator):
    """Chromium, logged in as the operator. Any script error or breach of the policy fails."""
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": operator.cookies[name].value, "url": live_server.url}
    page.context.add_cookies([cookie])
    page.set_default_timeout(60_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield page
    page.goto("about:blank")
    assert not faults
