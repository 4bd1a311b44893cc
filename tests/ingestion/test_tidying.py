from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

import sluice
from sluice.ingestion import files
from sluice.ingestion.models import Activity, Attempt, Change, Ledger, Trash
from sluice.ingestion.queue import tidying
from tests.queue.audit import audit, stored_files
from tests.queue.steps import submit

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_rolled_back_file_is_removed_once_it_is_old(source, tenant, monkeypatch):
    kept = submit(source, file=b"Kept.")
    with transaction.atomic():
        submit(source, file=b"Orphan.")
        transaction.set_rollback(True)
    call_command("sluice_sweep", "--once")
    assert len(stored_files(tenant)) == 2
    later = timezone.now() + timedelta(days=3)
    monkeypatch.setattr(timezone, "now", lambda: later)
    tidying.tidy()
    assert stored_files(tenant) == {kept.latest.file}


def test_a_rolled_back_deletion_keeps_the_file(source, tenant):
    document = submit(source, file=b"Kept.")
    with transaction.atomic():
        sluice.delete(tenant, document)
        transaction.set_rollback(True)
    tidying.tidy()
    assert stored_files(tenant) == {document.latest.file}


def test_a_file_that_could_not_be_removed_is_removed_later(source, tenant, monkeypatch):
    document = submit(source, file=b"Gone.")
    with monkeypatch.context() as patch:
        patch.setattr(files.storage(), "delete", lambda name: 1 / 0)
        sluice.delete(tenant, document)
    assert Trash.objects.count() == len(stored_files(tenant)) == 1
    tidying.tidy()
    assert not Trash.objects.exists()
    audit(tenant)


def test_pruning_keeps_a_failures_history_and_the_newest_change(source, sluice_settings):
    submit(source, "good", inline=True)
    submit(source, "bad", "", inline=True)
    tidying.prune()
    assert (Attempt.objects.count(), Change.objects.count()) == (2, 3)
    sluice_settings(KEEP_ATTEMPTS_DAYS=0, KEEP_CHANGES_DAYS=0)
    tidying.prune()
    assert (Attempt.objects.get().outcome, Change.objects.get().number) == ("failed", 3)
    assert not Activity.objects.exists()


def test_a_tenant_whose_work_was_cancelled_leaves_the_schedulers_list(source, tenant):
    document = submit(source)
    tidying.tidy()
    assert Ledger.objects.get().active
    sluice.cancel(tenant, document)
    tidying.tidy()
    assert not Ledger.objects.get().active
