import pytest
from django.core.files.base import ContentFile
from django.test import Client

from sluice.ingestion.models import Attempt, Change, Source, Tenant
from tests.dashboard.records import QUEUE, Page, address, completed, failed, post, state_of, waiting

ON_A_DOCUMENT = "retry pause resume cancel reindex enable disable delete replace metadata"


def changes_of(document):
    """Every address that changes something about the document, its source or its tenant."""
    slug = document.tenant.slug
    return [
        *(f"{address(document)}/{action}" for action in ON_A_DOCUMENT.split()),
        *(f"/sources/docs/{action}?tenant={slug}" for action in ("upload", "sync")),
        *(f"{QUEUE}/tenants/{slug}/{action}" for action in ("pause", "resume")),
        *(f"{QUEUE}/{action}" for action in ("retry", "dismiss")),
    ]


def try_everything(client, document):
    """The statuses of the answers, none of which may have changed anything."""
    before = Change.objects.count()
    statuses = {
        post(client, url, only=document.pk, file=ContentFile(b"New.", "new.txt")).status_code
        for url in changes_of(document)
    }
    post(client, QUEUE + "/retry", all=1)
    post(client, QUEUE + "/dismiss", id=document.pk)
    assert state_of(document) == "failed"
    assert Change.objects.count() == before
    assert not Tenant.objects.filter(paused=True)
    return statuses


def test_only_staff_get_past_the_login(staff_client, source):
    document = failed(source)
    for client in (Client(), staff_client({source.tenant: "operator"}, is_staff=False)):
        pages = [QUEUE, QUEUE + "/find", "/sources/", "/sources/docs", address(document)]
        for url in [*pages, address(document) + "/file"]:
            assert client.get(url).url.startswith("/admin/login/")
        assert try_everything(client, document) == {302}


def test_changes_are_posts_with_a_token(operator, source):
    document = failed(source)
    assert {operator.get(url).status_code for url in changes_of(document)} == {405}
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = operator.cookies
    assert try_everything(strict, document) == {403}


def test_another_tenant_shows_nowhere(operator, source, foreign):
    hidden = Source.objects.create(tenant=foreign.tenant, code="foreign-code")
    completed(hidden, "foreign done", metadata={"foreign key": "foreign value"})
    waiting(foreign.source, "foreign waiting")
    for url in (QUEUE, QUEUE + "?tab=waiting", "/sources/", "/sources/docs"):
        html = Page(operator, url).html
        assert "foreign" not in html
        assert "outsider" not in html
    for page in (Page(operator, QUEUE), Page(operator, QUEUE, tenant="outsider")):
        assert page.tabs == ["Failed 0", "Waiting 0"]
        assert page.texts(".sl-figure") == ["0"]
    for wanted in (foreign.pk, foreign.external_id):
        assert Page(operator, QUEUE + "/find", q=wanted).texts(".sl-none")
    for url in ("/sources/foreign-code", "/sources/docs?tenant=outsider", address(foreign)):
        assert operator.get(url).status_code == 404
    assert operator.get(address(foreign) + "/file").status_code == 404
    assert try_everything(operator, foreign) == {404, 409}


def test_a_viewer_sees_but_cannot_act(viewer, source):
    document = failed(source)
    assert Page(viewer, QUEUE).names == [document.name]
    for url in (QUEUE, "/sources/docs", address(document)):
        assert not Page(viewer, url).texts("#sluice form[method=post] button")
    assert try_everything(viewer, document) == {403}


def test_roles_are_by_tenant(staff_client, source, foreign):
    client = staff_client({source.tenant: "operator", foreign.tenant: "viewer"})
    own = failed(source)
    assert Page(client, QUEUE).attributes("tbody button", "value") == [str(own.pk)]
    assert post(client, QUEUE + "/retry", id=[own.pk, foreign.pk]).status_code == 403
    assert state_of(own) == "failed"
    post(client, QUEUE + "/retry", all=1)
    assert [state_of(own), state_of(foreign)] == ["waiting", "failed"]


@pytest.mark.parametrize("reads", [False, True])
def test_support_sees_every_tenant_and_content_only_by_permission(staff_client, source, reads):
    support = staff_client({}, "view_all_tenants", *["read_content"] * reads)
    document = completed(source, text="The secret plan.", metadata={"owner": "secret owner"})
    assert Page(support, "/sources/docs").names == [document.name]
    for url in ("/sources/docs", address(document)):
        assert ("secret" in Page(support, url).html) is reads
    questions = ["/sources/docs?q=plan", "/sources/docs?key=owner&op=contains&value=s"]
    for url in [*questions, address(document) + "/file"]:
        assert support.get(url).status_code == (200 if reads else 403)
    assert try_everything(support, failed(source)) == {403}


def test_only_superusers_see_tracebacks(operator, superuser, source):
    document = failed(source)
    Attempt.objects.update(traceback="File pipeline.py, line 1")
    assert "pipeline.py" in Page(superuser, address(document)).html
    assert "pipeline.py" not in Page(operator, address(document)).html
