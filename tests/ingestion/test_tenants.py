from io import StringIO

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

import sluice
from sluice.ingestion import rows, sources, tenants
from sluice.ingestion.errors import Conflict, Forbidden, Invalid
from sluice.ingestion.models import ApiKey, Document, Plan, Tenant
from sluice.ingestion.queue import slices
from tests.queue.audit import audit, stored_files
from tests.queue.steps import claim, flood, submit


def command(*arguments):
    call_command("sluice_tenant", *arguments, stdout=(out := StringIO()))
    return out.getvalue().splitlines()


def test_the_command_creates_changes_and_prints_a_key_last(db):
    Plan.objects.create(name="paid", concurrency=3)
    assert command("acme") == ["Created tenant acme: plan default, weight 1, concurrency 1."]
    changed, secret = command("acme", "--weight", "4", "--plan", "paid", "--new-key")
    assert changed == "Tenant acme: plan paid, weight 4, concurrency 3."
    assert tenants.find_key(secret).tenant.slug == "acme"


@pytest.mark.parametrize("arguments", [["no slug"], ["a", "--weight", "0"], ["a", "--plan", "x"]])
def test_the_command_refuses_bad_input(db, arguments):
    with pytest.raises(CommandError):
        command(*arguments)
    assert not Tenant.objects.exists()


def test_a_key_is_stored_hashed_and_can_be_revoked(tenant):
    key, secret = tenants.create_key(tenant)
    assert secret not in str(ApiKey.objects.values().get())
    assert tenants.find_key(secret[:-1]) is None
    tenants.revoke_key(key)
    assert tenants.find_key(secret) is None


def test_a_key_with_an_unfit_scope_is_not_made(tenant):
    for scope in ({"scope_sources": "docs"}, {"scope_filter": {}}):
        with pytest.raises(Invalid):
            tenants.create_key(tenant, **scope)
    assert not ApiKey.objects.exists()


def test_a_sources_code_is_checked(tenant, outsider, source):
    with pytest.raises(Conflict, match="The source 'docs' exists already"):
        sluice.create_source(tenant, "docs")
    for code, fields in [("dashboard", {}), ("a b", {}), ("a", {"chunk_overlap": 501})]:
        with pytest.raises(Invalid):
            sluice.create_source(tenant, code, **fields)
    with pytest.raises(Forbidden):
        sluice.create_source(tenant, "new", scope=sluice.Scope(sources=["docs"]))
    assert sluice.create_source(outsider, "docs").pk != source.pk


@pytest.mark.django_db(transaction=True)
def test_deleting_a_source_leaves_the_others_whole(tenant, source, monkeypatch):
    monkeypatch.setattr(rows, "CHUNK", 2)
    kept = submit(sluice.create_source(tenant, "kept"), file=b"Kept.", inline=True)
    flood(source, 5)
    submit(source, file=b"Gone.", inline=True)
    sources.delete_source(tenant, "docs")
    assert list(Document.objects.all()) == [kept]
    audit(tenant)


@pytest.mark.django_db(transaction=True)
def test_deleting_a_tenant_leaves_no_row_or_file_even_while_it_runs(tenant, source):
    tenants.create_key(tenant)
    submit(source, "done", file=b"Done.", inline=True)
    submit(source, "running", file=b"Running.")
    batch = claim()
    tenant.delete()
    slices.run(batch)
    models = apps.get_app_config("sluice_ingestion").get_models()
    assert [model for model in models if model.objects.exists()] == []
    assert stored_files(tenant) == set()


def test_no_migration_is_missing(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
