"""Edits and actions reach the queue, the index and the log."""

import json
import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User

from sluice.ingestion import documents
from sluice.ingestion.models import ApiKey, Document, Member, Plan, Source, Sync, Tenant
from sluice.ingestion.queue.counts import counts
from sluice.ingestion.submission import submit
from sluice.ingestion.tenants import find_key
from tests.admin.conftest import ADMIN, fill

CHUNKS = {"chunk_size": 1000, "chunk_overlap": 0}


def act(client, model, action, *rows, **more):
    chosen = {"action": action, "_selected_action": [row.pk for row in rows]}
    return client.post(f"{ADMIN}/{model}/", chosen | more, follow=True)


def errors(response):
    return response.context["adminform"].form.errors


def logged():
    return [
        (each.object_repr, each.get_change_message()) for each in LogEntry.objects.order_by("pk")
    ]


def found(api, value):
    condition = {"key": "a", "op": "=", "value": value}
    return api.post("/api/v1/documents/filter", {"filter": condition}).json()["count"]


def test_an_edit_reaches_the_index_and_the_log(operator, document, api):
    assert found(api, 1) == 1
    form = {"name": "New", "metadata": '{"a": 2}'}
    assert operator.post(f"{ADMIN}/document/{document.pk}/change/", form).status_code == 302
    document.refresh_from_db()
    assert (document.name, document.enabled) == ("New", False)
    assert (found(api, 1), found(api, 2)) == (0, 1)
    assert logged() == [("New", "Changed Name, Enabled and Metadata.")]


@pytest.mark.parametrize("typed", ['{"$id": 1}', "[1]", "{", '{"a": NaN}', '{"a": 1, "a": 2}'])
def test_a_refusal_is_shown_beside_what_was_typed(operator, document, typed):
    form = {"name": "New", "enabled": "on", "metadata": typed}
    response = operator.post(f"{ADMIN}/document/{document.pk}/change/", form)
    assert list(errors(response)) == ["metadata"]
    assert response.context["adminform"].form["metadata"].value() == typed
    assert Document.objects.values_list("name", "metadata").get() == ("Tents", {"a": 1})
    assert logged() == []


def test_a_page_left_open_undoes_nothing(operator, tenant, document):
    shown = {"name": "Tents", "enabled": "True", "metadata": json.dumps({"a": 1}, indent=2)}
    address = f"{ADMIN}/document/{document.pk}/change/"
    assert set(re.findall(r'name="initial-(\w+)"', operator.get(address).text)) == set(shown)
    documents.update(tenant, document, metadata={"a": 2}, enabled=False)
    operator.post(address, shown | {f"initial-{k}": v for k, v in shown.items()} | {"name": "New"})
    stored = Document.objects.values_list("name", "enabled", "metadata").get()
    assert stored == ("New", False, {"a": 2})

    edited = {"metadata": '{"a": 1, "b": 1}'}
    operator.post(address, shown | {f"initial-{k}": v for k, v in shown.items()} | edited)
    assert Document.objects.get().metadata == {"a": 2, "b": 1}


@pytest.mark.parametrize("model", ["document", "indexingstatus"])
def test_an_action_skips_what_it_may_not_touch(
    staff_client, tenant, outsider, source, document, model
):
    failed = submit(tenant, source, name="empty.txt", file=b" ", inline=True)
    fill(outsider, "theirs")
    client = staff_client({tenant: "operator", outsider: "viewer"})
    page = act(client, model, "retry", *Document.objects.all())
    assert "Retried: 1." in page.text
    assert "3 were skipped." in page.text
    assert (counts(tenant)["waiting"], counts(outsider)["failed"]) == (1, 1)
    assert logged() == [(failed.name, "Retried.")]


def test_a_viewer_can_change_nothing(staff_client, tenant, outsider, source, document):
    viewer, mixed = (
        staff_client({tenant: "viewer"}),
        staff_client({tenant: "viewer", outsider: "operator"}),
    )
    for client in (viewer, mixed):
        for model, row in [("document", document), ("source", source), ("tenant", tenant)]:
            for view in ("change", "delete"):
                assert (
                    client.post(f"{ADMIN}/{model}/{row.pk}/{view}/", {"post": 1}).status_code == 403
                )
            act(client, model, "delete_selected", row, post="yes")
        act(client, "document", "disable", document)
        act(client, "tenant", "pause", tenant)
        client.post(f"{ADMIN}/source/add/", {"tenant": tenant.pk, "code": "new"} | CHUNKS)
        client.post(f"{ADMIN}/apikey/add/", {"tenant": tenant.pk, "access": "write"})
    assert Document.objects.values_list("enabled", "tenant__paused").get() == (True, False)
    assert (Source.objects.count(), ApiKey.objects.count(), logged()) == (1, 0, [])


def test_an_operator_pauses_a_tenant_but_cannot_raise_their_share(operator, tenant):
    act(operator, "tenant", "pause", tenant)
    assert Tenant.objects.get().paused
    act(operator, "tenant", "resume", tenant)
    assert logged() == [("acme", "Paused."), ("acme", "Resumed.")]
    for page in (f"tenant/{tenant.pk}/change", "tenant/add", "member/add", "plan/add"):
        assert operator.post(f"{ADMIN}/{page}/", {"weight": 9}).status_code == 403


def test_a_superuser_sets_up_a_tenant(admin_client):
    plan = {"name": "gold", "weight": 2, "concurrency": 1, "queue": "sluice-priority"}
    assert "queue" in errors(admin_client.post(f"{ADMIN}/plan/add/", plan | {"queue": "none"}))
    admin_client.post(f"{ADMIN}/plan/add/", plan)
    admin_client.post(f"{ADMIN}/tenant/add/", {"slug": "new", "plan": Plan.objects.get().pk})
    tenant = Tenant.objects.get(plan__name="gold")
    assert "on this plan: 1" in admin_client.get(f"{ADMIN}/plan/{tenant.plan_id}/delete/").text
    admin_client.post(f"{ADMIN}/tenant/{tenant.pk}/change/", {"slug": "newer", "weight": 3})
    assert Tenant.objects.values_list("slug", "weight", "plan").get() == ("newer", 3, None)
    member = {"tenant": tenant.pk, "user": User.objects.get().pk, "role": "viewer"}
    admin_client.post(f"{ADMIN}/member/add/", member)
    assert errors(admin_client.post(f"{ADMIN}/member/add/", member))
    admin_client.post(f"{ADMIN}/member/{Member.objects.get().pk}/change/", {"role": "operator"})
    assert Member.objects.get().role == "operator"


def test_an_operator_makes_and_changes_a_source(operator, tenant):
    form = {"tenant": tenant.pk, "code": "faq"} | CHUNKS
    assert errors(operator.post(f"{ADMIN}/source/add/", form | {"code": "dashboard"}))
    operator.post(f"{ADMIN}/source/add/", form)
    assert errors(operator.post(f"{ADMIN}/source/add/", form))
    address = f"{ADMIN}/source/{Source.objects.get().pk}/change/"
    assert errors(operator.post(address, form | {"chunk_overlap": 900}))
    operator.post(address, form | {"code": "other", "chunk_size": 300})
    assert Source.objects.values_list("code", "chunk_size").get() == ("faq", 300)


def test_fields_are_declared_on_the_sources_page(operator, staff_client, document):
    address = f"{ADMIN}/source/{document.source_id}/change/"
    assert list(errors(operator.post(address, CHUNKS | {"schema": '[{"key": "a"}, 1]'}))) == [
        "schema"
    ]
    declared = CHUNKS | {"schema": '[{"key": "a", "type": "date"}]'}
    assert "fit these fields: 1" in operator.post(address, declared, follow=True).text
    operator.post(address, CHUNKS)
    assert "&quot;date&quot;" in staff_client({document.tenant: "viewer"}).get(address).text
    assert "&quot;date&quot;" not in staff_client({}, "view_all_tenants").get(address).text
    operator.post(address, CHUNKS | {"schema": ""})
    assert Source.objects.get().fields == []


@pytest.mark.parametrize("model", ["document", "source"])
@pytest.mark.parametrize("as_action", [False, True])
def test_a_deletion_reaches_the_index_and_the_counts(operator, document, api, model, as_action):
    row = document if model == "document" else document.source
    assert found(api, 1) == 1
    if as_action:
        act(operator, model, "delete_selected", row, post="yes")
    else:
        operator.post(f"{ADMIN}/{model}/{row.pk}/delete/", {"post": "yes"})
    assert (found(api, 1), counts(document.tenant)["completed"]) == (0, 0)
    assert LogEntry.objects.get().is_deletion()


def test_deleting_a_tenant_says_how_much_goes(admin_client, tenant):
    fill(tenant, "ours")
    address = f"{ADMIN}/tenant/{tenant.pk}/delete/"
    assert "Documents: 2" in admin_client.get(address).text
    admin_client.post(address, {"post": "yes"})
    assert not Tenant.objects.exists()


def test_a_key_is_shown_once_and_can_be_revoked(operator, tenant):
    form = {"tenant": tenant.pk, "access": "read", "scope_sources": "docs, faq"}
    response = operator.post(f"{ADMIN}/apikey/add/", form | {"requests_per_minute": 9})
    [secret] = re.findall(r"sluice_[0-9a-f]{20,}", response.text)
    key = find_key(secret)
    assert (key.access, key.scope.sources, key.requests_per_minute) == (
        "read",
        ["docs", "faq"],
        None,
    )
    assert "no-store" in response["Cache-Control"]
    address = f"{ADMIN}/apikey/{key.pk}/change/"
    elsewhere = [operator.cookies, dict(operator.session), logged(), operator.get(address).text]
    assert secret not in str(elsewhere)

    operator.post(address, {"name": "CI", "access": "write"})
    assert (find_key(secret).name, find_key(secret).access) == ("CI", "read")
    act(operator, "apikey", "revoke", key)
    assert find_key(secret) is None


def test_a_reload_makes_no_second_key(operator, tenant):
    def token(page):
        return re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[-1]

    address, form = f"{ADMIN}/apikey/add/", {"tenant": tenant.pk, "access": "read"}
    form["csrfmiddlewaretoken"] = token(operator.get(address))
    operator.post(address, form)
    again = operator.post(address, form)
    assert "already made a key" in again.text
    assert ApiKey.objects.count() == 1
    operator.post(address, form | {"csrfmiddlewaretoken": token(again)})
    assert ApiKey.objects.count() == 2


@pytest.mark.parametrize("typed", ["{}", "[]", '{"key": "undeclared", "op": "=", "value": 1}'])
def test_an_unfit_scope_makes_no_key(operator, tenant, typed):
    form = {"tenant": tenant.pk, "access": "read", "scope_filter": typed}
    assert errors(operator.post(f"{ADMIN}/apikey/add/", form))
    assert not ApiKey.objects.exists()


def test_a_sync_keeps_its_secret_out_of_sight(operator, source):
    form = {
        "tenant": source.tenant_id,
        "code": "docs",
        "kind": "notion",
        "new_secret": "ntn_hidden",
    }
    refused = operator.post(f"{ADMIN}/sync/add/", form | {"options": '{"what": 1}'})
    assert list(errors(refused)) == ["options"]
    assert "ntn_hidden" not in refused.text
    operator.post(f"{ADMIN}/sync/add/", form)
    assert list(errors(operator.post(f"{ADMIN}/sync/add/", form))) == ["code"]
    options = json.dumps(Sync.objects.get().options)
    operator.post(f"{ADMIN}/sync/{source.pk}/change/", {"options": options, "every_minutes": 5})
    assert Sync.objects.values_list("secret", "every_minutes").get() == ("ntn_hidden", 5)
    assert "Queued: 1." in act(operator, "sync", "run", source).text
    operator.post(f"{ADMIN}/sync/{source.pk}/delete/", {"post": "yes"})
    assert (Sync.objects.exists(), Source.objects.get().kind) == (False, "upload")
