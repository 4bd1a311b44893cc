from io import StringIO
from unittest.mock import patch

import pytest
from django.core.management import CommandError, call_command

from sluice.ingestion.importing import import_path
from sluice.ingestion.models import Document, Plan
from sluice.ingestion.tenants import change_tenant, pause_tenant
from tests.importing.conftest import stored


@pytest.fixture
def folder(tenant, tmp_path):
    for path in ["a.txt", "sub/b.md", "sub/same.txt", "other/same.txt", ".git/x", "Thumbs.db"]:
        (tmp_path / "files" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "files" / path).write_text(f"The text of {path}")
    return tmp_path / "files"


def described(folder, table, path=""):
    (folder.parent / "list.csv").write_text(table)
    return import_path("acme", "docs", folder / path, catalogue=folder.parent / "list.csv")


class Command:
    def __call__(self, *arguments):
        self.out = StringIO()
        call_command("sluice_import", *map(str, arguments), stdout=self.out, stderr=self.out)
        return self.out.getvalue()


@pytest.fixture
def command():
    return Command()


def test_a_folder_is_imported_once_and_processed(folder, command):
    assert "docs: 4 created." in command("acme", "docs", folder, "--wait")
    assert list(stored()) == ["a.txt", "other/same.txt", "sub/b.md", "sub/same.txt"]
    assert {document.status.state for document in Document.objects.all()} == {"completed"}
    (folder / "a.txt").write_text("Edited")
    assert "1 replaced, 3 unchanged" in command("acme", "docs", folder)


def test_a_catalogue_names_files_as_people_type_them(folder):
    report = described(folder, "Team;Datei\nx;A.TXT\ny;b\nz;C:\\Me\\files\\sub\\same.txt\n")
    assert stored() == {
        "a.txt": {"Team": "x"},
        "sub/b.md": {"Team": "y"},
        "sub/same.txt": {"Team": "z"},
        "other/same.txt": {},
    }
    assert "such as other/same.txt" in report.notes[0]


def test_a_catalogue_in_the_folder_is_found(folder):
    (folder / "Catalogue.jsonl").write_text('{"file": "a.txt", "name": "First", "n": 1}\n')
    assert str(import_path("acme", "docs", folder)) == "4 created"
    assert Document.objects.get(name="First").metadata == {"n": 1}


def test_a_file_whose_row_is_bad_stays_out(folder):
    report = described(
        folder, "file,team\na.txt,x,y\nsame.txt,x\n../list.csv,x\nb.md,x\nsub/b.md,y\n"
    )
    assert [problem[:5] for problem in report.problems] == ["Row 2", "Row 3", "Row 4", "Row 6"]
    assert stored() == {"sub/b.md": {"team": "x"}}


def test_a_row_that_cannot_be_read_keeps_unnamed_files_out(folder):
    described(folder, 'file,team\nb.md,x\na.txt,"y\n')
    assert list(stored()) == ["sub/b.md"]


def test_one_file_takes_its_row_from_a_catalogue(folder):
    assert str(described(folder, "file,team\na.txt,x\nb.md,y\n", "a.txt")) == "1 created"
    assert stored() == {"a.txt": {"team": "x"}}


def test_a_table_can_be_one_document(folder, command):
    (folder / "table.csv").write_text("a,b\n1,2\n3,4\n")
    command("acme", "docs", folder / "table.csv", "--as-file")
    assert list(stored()) == ["table.csv"]


def test_refusals_and_failures_are_listed_and_fail_the_command(folder, command, sluice_settings):
    sluice_settings(MAX_FILE_BYTES=100)
    (folder / "big.txt").write_text("x" * 101)
    (folder / "broken\x1b.pdf").write_bytes(b"%PDF-1.7\n broken")
    (folder.parent / "outside.txt").write_text("Outside")
    (folder / "link.txt").symlink_to(folder.parent / "outside.txt")
    with pytest.raises(CommandError, match="2 refused and 1 failed"):
        command("acme", "docs", folder, "--wait")
    for line in ["big.txt: It is over the limit", "link.txt: It is a link", "broken\\x1b.pdf: "]:
        assert line in command.out.getvalue()
    assert Document.objects.filter(status__state="completed").count() == 4


def test_an_import_keeps_to_the_plans_batch_and_backlog(tenant, folder, command):
    change_tenant(tenant, plan=Plan.objects.create(name="small", max_batch=2, max_backlog=3))
    assert "4 created" in command("acme", "docs", folder)


def test_the_indexes_hear_of_an_import_once(tenant, folder, django_capture_on_commit_callbacks):
    change_tenant(tenant, plan=Plan.objects.create(name="small", max_batch=1))
    with patch("sluice.ingestion.signals.feed_moved") as signal:
        with django_capture_on_commit_callbacks(execute=True):
            import_path(tenant, "docs", folder)
        assert signal.send_robust.call_count == 1


def test_waiting_for_a_paused_tenant_ends(tenant, folder, command):
    pause_tenant(tenant)
    with pytest.raises(CommandError, match="paused"):
        command("acme", "docs", folder, "--wait")


@pytest.mark.parametrize(
    ("tenant_slug", "path", "options", "message"),
    [
        ("nobody", "", [], "nobody"),
        ("acme", "missing", [], "missing is not a file or folder"),
        ("acme", "", ["--type", "number"], "COLUMN=TYPE"),
        ("acme", "", ["--sheet", "One"], "add --catalogue"),
    ],
)
def test_mistakes_get_a_message(folder, command, tenant_slug, path, options, message):
    with pytest.raises(CommandError, match=message):
        command(tenant_slug, "docs", folder / path, *options)
