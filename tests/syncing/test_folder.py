import os
import shutil
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from sluice.ingestion.documents import update_metadata
from sluice.ingestion.errors import Forbidden, Invalid, NotFound
from sluice.ingestion.models import Document, Plan, Source, Sync, SyncItem
from sluice.ingestion.queue.turns import drain
from sluice.ingestion.scopes import Scope
from sluice.ingestion.submission import submit
from sluice.ingestion.syncing import (
    Connector,
    Listed,
    Listing,
    advance,
    get_sync,
    remove_sync,
    set_sync,
    sync_now,
)
from sluice.ingestion.syncing.folder import Folder
from sluice.ingestion.tenants import change_tenant
from tests.fixtures.processes import wait_until
from tests.syncing.conftest import run, state_of, step, texts


def sync_to(source, path, **more):
    return set_sync(source.tenant, source, kind="folder", options={"path": str(path)}, **more)


@pytest.fixture
def synced(source, folder):
    (folder / "sub").mkdir()
    (folder / "a.txt").write_text("Apples")
    (folder / "sub" / "b.txt").write_text("Beans")
    sync_to(source, folder)
    assert run(source) == {"created": 2}
    return source


def test_additions_edits_and_deletions_are_followed(synced, folder):
    before = (folder / "a.txt").stat()
    (folder / "a.txt").write_text("Apfel!")
    os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(folder / "sub")
    (folder / "c.txt").write_text("Corn")
    (folder / "~$c.docx").write_text("a lock file")
    assert run(synced) == {"created": 1, "replaced": 1, "deleted": 1}
    assert texts(synced) == {"a.txt": "Apfel!", "c.txt": "Corn"}
    assert state_of(synced)["state"] == "idle"


def test_an_unchanged_file_is_not_read_and_a_touched_one_once(synced, folder, monkeypatch):
    (folder / "a.txt").touch()
    assert run(synced) == {"unchanged": 2}
    monkeypatch.setattr(Folder, "fetch", lambda *_: pytest.fail("It was read."))
    assert run(synced) == {"unchanged": 2}


def test_a_file_that_waits_in_the_queue_is_not_read_again(source, folder, monkeypatch):
    (folder / "a.txt").write_text("Apples")
    sync_to(source, folder)
    step(source)
    monkeypatch.setattr(Folder, "fetch", lambda *_: pytest.fail("It was read."))
    assert step(source)["counts"]["unchanged"] == 1


def test_uploads_and_added_metadata_are_left_alone(synced, folder):
    submit(synced.tenant, synced, name="note", text="By upload", external_id="note")
    update_metadata(synced.tenant, Document.objects.get(name="a.txt"), {"team": "x"})
    (folder / "a.txt").write_text("More apples")
    assert run(synced) == {"replaced": 1, "unchanged": 1}
    assert texts(synced)["note"] == "By upload"
    assert Document.objects.get(name="a.txt").metadata == {"team": "x"}


def test_a_missing_folder_deletes_nothing(synced, folder):
    folder.rename(folder.with_name("moved"))
    assert run(synced) == {}
    assert state_of(synced)["error"]["code"] == "folder_unreadable"
    folder.with_name("moved").rename(folder)
    assert run(synced) == {"unchanged": 2}
    assert state_of(synced)["error"] is None


def test_a_folder_that_vanishes_after_the_listing_deletes_nothing(synced, folder):
    (folder / "a.txt").unlink()
    step(synced, 0)
    shutil.rmtree(folder)
    assert step(synced)["error"]["code"] == "folder_unreadable"
    assert len(texts(synced)) == 2


def test_an_unreadable_subfolder_keeps_its_documents(synced, folder, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions don't bind root
        if str(path).endswith("/sub"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    (folder / "a.txt").unlink()
    assert run(synced) == {"deleted": 1, "failed": 1}
    assert texts(synced) == {"b.txt": "Beans"}
    assert "sub: It can't be read: Permission denied" in state_of(synced)["error"]["message"]


@pytest.mark.parametrize("unmounted", [True, False])
def test_an_emptied_folder_is_told_from_a_bare_mount_point(synced, folder, unmounted):
    shutil.rmtree(folder)
    folder.mkdir()
    for item in SyncItem.objects.all() if unmounted else []:
        item.listed = item.listed.replace('"device": ', '"device": 1')
        item.save()
    run(synced)
    assert len(texts(synced)) == (2 if unmounted else 0)


def test_links_that_lead_out_are_not_followed(synced, folder, tmp_path):
    (tmp_path / "outsider" / "b.txt").write_text("Secret")
    (folder / "out.txt").symlink_to(tmp_path / "outsider" / "b.txt")
    shutil.rmtree(folder / "sub")
    (folder / "sub").symlink_to(tmp_path / "outsider")
    (folder / "in.txt").symlink_to("a.txt")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe")
    assert run(synced) == {"created": 1, "unchanged": 1, "failed": 2}
    assert texts(synced) == {"a.txt": "Apples", "in.txt": "Apples", "b.txt": "Beans"}


def test_a_link_put_in_after_the_listing_is_not_followed(source, folder, tmp_path):
    (tmp_path / "outsider" / "b.txt").write_text("Secret")
    (folder / "a.txt").write_text("Apples")
    sync_to(source, folder)
    step(source, 0)
    (folder / "a.txt").unlink()
    (folder / "a.txt").symlink_to(tmp_path / "outsider" / "b.txt")
    assert step(source)["counts"]["failed"] == 1
    assert not Document.objects.exists()


def test_the_folder_is_checked_at_each_run(synced, folder, tmp_path, sluice_settings):
    folder.rename(folder.with_name("moved"))
    folder.symlink_to(tmp_path / "shared")
    run(synced)
    assert "replaced by a link" in state_of(synced)["error"]["message"]
    sluice_settings(FOLDER_ROOTS=[])
    run(synced)
    assert "no longer under" in state_of(synced)["error"]["message"]
    assert len(texts(synced)) == 2


@pytest.mark.parametrize("path", ["../outsider", "../shared", "../private", "link", "no", "", "\0"])
def test_a_tenant_chooses_only_under_its_own_root(source, folder, tmp_path, path):
    (tmp_path / "acme" / "link").symlink_to(tmp_path / "outsider")
    with pytest.raises(Invalid) as refusal:
        sync_to(source, path)
    assert refusal.value.path == "options.path"
    assert not Sync.objects.exists()


def test_the_site_may_choose_under_a_shared_root(source, folder, tmp_path):
    with pytest.raises(Invalid):
        sync_to(source, tmp_path / "private", trusted=True)
    sync_to(source, tmp_path / "shared", trusted=True)
    assert sync_to(source, tmp_path / "shared", every_minutes=5).every_minutes == 5


def test_outsiders_and_narrow_scopes_cannot_reach_a_sync(synced, outsider):
    narrow = Scope(filter={"key": "$name", "op": "=", "value": "a.txt"})
    for call in (get_sync, sync_now, remove_sync):
        with pytest.raises(NotFound):
            call(outsider, synced)
        with pytest.raises(NotFound):
            call(synced.tenant, synced, scope=Scope(sources=["other"]))
        with pytest.raises(Forbidden):
            call(synced.tenant, synced, scope=narrow)


def test_a_scope_cannot_point_its_source_at_another_folder(source, folder):
    with pytest.raises(Forbidden):
        sync_to(source, folder, scope=Scope(sources=[source.code]))


def test_a_run_in_single_steps_finds_each_file_once(source, folder, monkeypatch):
    monkeypatch.setattr("sluice.ingestion.syncing.folder.PART", 2)
    paths = ["a/b/c", "a/b/d", "a/b/e", "a/z", "a.txt", "a-b/c", "b", os.fsdecode(b"caf\xe9")]
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("Text")
    sync_to(source, folder)
    steps = 1
    while step(source, 0)["state"] == "running":
        steps += 1
    assert steps > len(paths)
    ids = set(Document.objects.values_list("external_id", flat=True))
    assert ids == {*paths[:-1], "caf\\xe9"}
    assert run(source) == {"unchanged": len(paths)}


def test_a_broken_edit_keeps_the_old_text_and_fails_once(synced, folder):
    (folder / "a.txt").write_bytes(b"%PDF-1.7\n broken")
    run(synced)
    assert Document.objects.get(name="a.txt").status.state == "failed"
    assert run(synced) == {"unchanged": 2}
    assert texts(synced)["a.txt"] == "Apples"
    assert Document.objects.get(name="a.txt").status.attempts == 1


def test_a_full_backlog_makes_the_run_wait(source, folder):
    change_tenant(source.tenant, plan=Plan.objects.create(name="small", max_backlog=2))
    for name in "abcde":
        (folder / name).write_text(name)
    sync_to(Source.objects.get(), folder)
    assert step(source)["error"]["code"] == "backlog_full"
    for _ in range(2):
        drain()
        state = step(source)
    assert (state["counts"]["created"], state["error"]) == (5, None)


def test_the_schedule_sets_the_next_run(synced, folder):
    assert state_of(synced)["next_at"] is None
    sync_to(synced, folder, every_minutes=30)
    state = step(synced)
    assert state["next_at"] - state["finished_at"] >= timedelta(minutes=30)


def test_a_request_during_a_run_brings_one_more(synced, folder):
    step(synced, 0)
    (folder / "c.txt").write_text("Corn")
    sync_now(synced.tenant, synced)
    sync_now(synced.tenant, synced)
    assert step(synced)["state"] == "waiting"
    state = step(synced)
    assert (state["state"], state["counts"]["created"]) == ("idle", 1)


@pytest.mark.parametrize("change", [{"token": "another worker's"}, {"run": 99}])
def test_a_worker_that_was_superseded_deletes_nothing(synced, folder, monkeypatch, change):
    (folder / "a.txt").unlink()
    monkeypatch.setattr(Folder, "is_gone", lambda *_: Sync.objects.update(**change))
    advance(Sync.objects.get(), float("inf"))
    assert len(texts(synced)) == 2


def test_a_connectors_bug_ends_the_run(synced, monkeypatch):
    monkeypatch.setattr(Folder, "listing", lambda *_: 1 / 0)
    run(synced)
    assert state_of(synced)["error"]["code"] == "internal_error"


def test_the_command_sets_up_runs_and_removes(tenant, folder):
    def command(*arguments):
        call_command("sluice_sync", *arguments, stdout=(out := StringIO()), stderr=out)
        return out.getvalue()

    (folder / "a.txt").write_text("Apples")
    with pytest.raises(CommandError, match="must be under"):
        command("acme", "files", "--folder", str(folder.parent.parent))
    assert not Source.objects.exists()
    assert "1 created" in command("acme", "files", "--folder", str(folder), "--wait")
    command("acme", "files", "--every", "10")
    assert "acme/files: 1 unchanged." in command("--wait")
    assert Sync.objects.get().every_minutes == 10
    command("acme", "files", "--remove")
    assert not Sync.objects.exists()
    assert texts(Source.objects.get(kind="upload")) == {"a.txt": "Apples"}


@pytest.mark.slow
def test_workers_keep_the_schedule_and_survive_being_killed(processes, source, folder):
    for number in range(600):
        (folder / f"{number}.txt").write_text(f"File {number}")
    sync_to(source, folder, every_minutes=60)
    worker = processes.worker()
    wait_until(Document.objects.exists)
    processes.kill(worker)
    processes.worker()
    # Once the lease has run out, skip the pause that follows a crash.
    wait_until(lambda: Sync.objects.filter(lease_until=None).update(due_at=timezone.now()))
    wait_until(lambda: state_of(source)["succeeded_at"])
    wait_until(lambda: Document.objects.filter(published__isnull=False).count() == 600)

    (folder / "0.txt").unlink()
    Sync.objects.update(due_at=timezone.now() + timedelta(seconds=1))
    wait_until(lambda: Document.objects.count() == 599)


class Articles(Connector):
    def listing(self, cursor):
        items = [] if cursor else [Listed(external_id="1", name=self.tenant.slug, stamp="v1")]
        return Listing(items=items, cursor=items[-1].external_id if items else None)

    def fetch(self, listed):
        return "From the host"


def test_a_hosts_connector_runs_at_once_on_a_site_without_workers(source, sluice_settings):
    sluice_settings(INLINE=True, CONNECTORS={"articles": f"{__name__}.Articles"})
    set_sync(source.tenant, source, kind="articles", options={})
    assert texts(source) == {"acme": "From the host"}
