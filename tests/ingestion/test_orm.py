"""A host uses Sluice's models as it does its own."""

import pytest
from django.apps import apps
from django.db import connection, models
from django.db.models import F, Value
from django.db.models.functions import Concat

import sluice
from sluice.ingestion import rows, tenants
from sluice.ingestion.errors import Invalid, NotFound
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.queue.turns import drain
from tests.queue.audit import audit, stored_files
from tests.queue.steps import submit


@pytest.fixture
def shelf(source, monkeypatch):
    monkeypatch.setattr(rows, "CHUNK", 2)
    made = [submit(source, name, file=b"Tents.", metadata={"n": 1}, inline=True) for name in "abc"]
    assert count(source.tenant, "n", 1) == 3
    return made


def count(tenant, key, value):
    return sluice.filter_documents(tenant, {"key": key, "op": "=", "value": value}, limit=0).count


def test_saving_reaches_the_index_and_keeps_a_workers_changes(tenant, source):
    stale = submit(source)
    drain()
    assert count(tenant, "n", 2) == 0
    stale.metadata = {"n": 2}
    stale.save()
    assert count(tenant, "n", 2) == 1
    assert Document.objects.get().published is not None
    audit(tenant)
    stale.delete()
    with pytest.raises(NotFound):
        stale.save()


def test_updates_reach_the_index(tenant, shelf):
    assert tenant.documents.exclude(name="a").update(name=Concat(F("name"), Value("2"))) == 2
    assert [count(tenant, "$name", name) for name in ("a", "b", "b2")] == [1, 0, 1]
    for number, document in enumerate(shelf):
        document.metadata = {"n": number}
    assert Document.objects.bulk_update(shelf, ["metadata"]) == 3
    assert [count(tenant, "n", number) for number in range(3)] == [1, 1, 1]
    audit(tenant)


@pytest.mark.django_db(transaction=True)
def test_a_refused_update_changes_nothing(tenant, shelf):
    shelf[2].metadata = {"$id": 1}
    shelf[0].metadata = {"n": 2}
    with pytest.raises(Invalid):
        Document.objects.bulk_update(shelf, ["metadata"])
    with pytest.raises(Invalid, match="keeps its"):
        Document.objects.update(source=sluice.create_source(tenant, "other"))
    with pytest.raises(Invalid, match="submit"):
        Document.objects.create(name="d")
    assert set(Document.objects.values_list("source__code", "metadata__n")) == {("docs", 1)}


@pytest.mark.django_db(transaction=True)
def test_querysets_delete_everything_that_belongs_to_their_rows(tenant, shelf):
    assert Document.objects.filter(name="a").delete() == (1, {"sluice_ingestion.Document": 1})
    assert count(tenant, "n", 1) == 2
    audit(tenant)
    tenant.sources.all().delete()
    assert count(tenant, "n", 1) == 0
    audit(tenant)
    submit(sluice.create_source(tenant, "new"), file=b"Tents.")
    Tenant.objects.all().delete()
    assert stored_files(tenant) == set()
    assert not any(hasattr(model.objects, "delete") for model in (Document, Source, Tenant))


@pytest.fixture
def hold(transactional_db):
    """Gives the host a table with a key to this row."""
    made = []

    def make(row, on_delete):
        key = models.ForeignKey(type(row), on_delete, related_name="+")
        meta = type("Meta", (), {"app_label": "auth"})
        body = {"__module__": __name__, "Meta": meta, "held": key}
        made.append(model := type(f"Contract{len(made)}", (models.Model,), body))
        with connection.schema_editor() as editor:
            editor.create_model(model)
        return model.objects.create(held=row)

    yield make
    for model in reversed(made):
        with connection.schema_editor() as editor:
            editor.delete_model(model)
        del apps.all_models["auth"][model._meta.model_name]
    apps.clear_cache()


@pytest.mark.parametrize("rule", [models.PROTECT, models.RESTRICT])
@pytest.mark.parametrize("held", ["source", "document", "through"])
def test_a_protected_row_stops_a_deletion_before_it_starts(hold, api, source, shelf, held, rule):
    row = source if held == "source" else shelf[-1]
    contract = hold(hold(row, models.CASCADE) if held == "through" else row, rule)
    for deleted in (source.tenant, source, Tenant.objects.all(), Source.objects.all()):
        with pytest.raises(models.ProtectedError) as raised:
            deleted.delete()
        assert raised.value.protected_objects == {contract}
    answer = api.delete("/api/v1/sources/docs")
    assert (answer.status_code, answer.json()["code"]) == (409, "protected")
    assert Document.objects.count() == len(stored_files(source.tenant)) == 3
    assert not Tenant.objects.get().paused
    refusal = api.delete(f"/api/v1/documents/{shelf[-1].pk}").status_code == 409
    assert refusal == (held != "source")

    contract.delete()
    source.tenant.delete()
    assert not Document.objects.exists()


def test_nothing_is_read_from_a_replica(db, settings):
    class Router:
        def db_for_read(self, model, **hints):
            return "no-such-database"

    settings.DATABASE_ROUTERS = [Router()]
    tenant = sluice.create_tenant("acme")
    submit(sluice.create_source(tenant, "docs"), inline=True)
    tenants.create_key(tenant)
    assert sluice.filter_documents(tenant).results[0].status.state == "completed"
    tenant.delete()
    assert not Tenant.objects.exists()
