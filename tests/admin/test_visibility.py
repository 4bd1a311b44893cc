"""What each kind of staff sees of every model."""

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sluice.ingestion.models import Attempt, Document, Plan, Source, Tenant, Trash
from sluice.ingestion.submission import Item, submit_many
from tests.admin.conftest import ADMIN, fill

MODELS = [model for model in apps.get_models() if model._meta.app_label.startswith("sluice")]
OF_TENANTS = [model for model in MODELS if model not in (Plan, Trash)]


def address(model, *rest):
    parts = ["admin", model._meta.app_label, model._meta.model_name, *map(str, rest)]
    return f"/{'/'.join(parts)}/"


def rows(model, tenant):
    return model.objects.filter(**{admin.site.get_model_admin(model).tenant_path: tenant.pk})


@pytest.fixture
def filled(tenant, outsider):
    return fill(tenant, "ours"), fill(outsider, "theirs")


def test_a_superuser_can_open_every_page_and_sees_no_secret(admin_client, filled):
    Plan.objects.create(name="gold")
    Trash.objects.create(name="a")
    for model in MODELS:
        row = model.objects.first()
        for page in (
            address(model),
            address(model, row.pk, "change"),
            address(model, row.pk, "history"),
        ):
            response = admin_client.get(page)
            assert response.status_code == 200, page
            assert "ntn_hidden" not in response.text
        for page in (address(model, "add"), address(model, row.pk, "delete")):
            assert admin_client.get(page).status_code in (200, 403), page


def test_a_member_sees_nothing_of_another_tenant(operator, tenant, outsider, filled):
    theirs = {
        "tenant": "outsider",
        "source": filled[1].pk,
        "document": rows(Document, outsider)[0].pk,
    }
    for model in OF_TENANTS:
        listed = operator.get(address(model))
        assert set(listed.context["cl"].result_list) == set(rows(model, tenant)) != set(), model
        pages = [listed, operator.get(address(model, "add"))]
        for name, value in (theirs | {"q": "theirs"}).items():
            narrowed = operator.get(address(model), {name: value})
            if narrowed.status_code == 200:
                assert not set(narrowed.context["cl"].result_list) & set(rows(model, outsider))
            if name in ("source", "document"):
                pages.append(narrowed)
        for view in ("change", "history", "delete"):
            pages.append(operator.get(address(model, rows(model, outsider)[0].pk, view)))
            assert pages[-1].status_code in (302, 403), (model, view)
        assert not any("theirs" in page.text or "outsider" in page.text for page in pages), model


def test_autocomplete_offers_only_the_users_tenants(operator, outsider):
    query = {"app_label": "sluice_ingestion", "model_name": "source", "field_name": "tenant"}
    found = operator.get("/admin/autocomplete/", query).json()["results"]
    assert [each["text"] for each in found] == ["acme"]


def test_staff_of_no_tenant_see_nothing_whatever_their_model_permissions(staff_client, filled):
    client = staff_client({}, "view_document", "change_tenant", "view_trash")
    assert "sluice_ingestion" not in client.get("/admin/").text
    assert {client.get(address(model)).status_code for model in MODELS} == {403}


@pytest.mark.parametrize("reads", [False, True])
def test_support_staff_see_every_tenant_and_content_only_by_permission(staff_client, filled, reads):
    client = staff_client({}, "view_all_tenants", *["read_content"] * reads)
    shown = {
        model._meta.model_name: client.get(address(model)).text
        + "".join(client.get(address(model, row.pk, "change")).text for row in model.objects.all())
        for model in OF_TENANTS
    }
    assert "theirs" in shown["document"]
    with_content = {name for name, text in shown.items() if "theirs!" in text}
    assert with_content == (
        {"apikey", "document", "passage", "syncitem", "version"} if reads else set()
    )


def test_only_a_superuser_sees_a_traceback(admin_client, operator, document):
    Attempt.objects.update(traceback="<line 12>")
    page = address(Attempt, Attempt.objects.get().pk, "change")
    assert "&lt;line 12&gt;" in admin_client.get(page).text
    assert "line 12" not in operator.get(page).text


@pytest.mark.parametrize(
    "query",
    ["sync/?secret__startswith=n", "attempt/?traceback__contains=a", "document/?metadata__a=1"],
)
def test_an_address_cannot_ask_about_hidden_fields(operator, query):
    assert operator.get(f"{ADMIN}/{query}").status_code == 400


def test_nonsense_in_an_address_is_no_crash(admin_client, document):
    queries = ["q=%00", "tenant=%00", "source=x", "source=" + "9" * 30, "document=x", "state=x"]
    for model in OF_TENANTS:
        for query in [*queries, "p=0", "p=" + "9" * 30, "o=99", "tenant="]:
            assert admin_client.get(f"{address(model)}?{query}").status_code < 500
        assert admin_client.get(address(model, "%00", "change")).status_code == 302


def test_lists_take_a_fixed_number_of_queries(admin_client, tenant, outsider):
    def queries():
        found = {}
        for model in OF_TENANTS:
            with CaptureQueriesContext(connection) as made:
                admin_client.get(address(model))
            found[model] = len(made)
        return found

    fill(tenant, "ours")
    few = queries()
    fill(outsider, "theirs")
    assert queries() == few


def test_a_long_list_is_paged_searched_and_filtered(operator, tenant, source):
    items = [Item(name=str(n), text="a", external_id=f"id {n}") for n in range(60)]
    made = submit_many(tenant, source, items)
    empty = Source.objects.create(tenant=tenant, code="empty")

    def listed(model="document", **query):
        page = operator.get(f"{ADMIN}/{model}/", query).context["cl"]
        return [row.pk for row in page.result_list], page.next_url

    newest = [each.pk for each in reversed(made)]
    assert listed() == (newest[:50], "?p=2")
    assert listed(p=2, source=source.pk) == (newest[50:], None)
    assert listed(q="id 59") == listed(q=newest[0]) == (newest[:1], None)
    assert listed(source=empty.pk) == listed("indexingstatus", state="failed") == ([], None)
    assert listed("indexingstatus", state="waiting", tenant="acme")[0] == newest[:50]


def test_among_many_tenants_one_is_chosen_by_typing(admin_client, source):
    Tenant.objects.bulk_create(Tenant(slug=f"other-{n}") for n in range(30))
    page = admin_client.get(f"{ADMIN}/source/", {"tenant": "acme"})
    assert list(page.context["cl"].result_list) == [source]
    assert 'name="tenant"' in page.text
    assert "other-1" not in page.text
