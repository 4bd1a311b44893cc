"""`scripts/run` from end to end. `scripts/test` has done its first step, making `.venv`."""

import gzip
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from project.home import CHECKOUT
from project.services import commands
from project.services.servers import free_port
from tests.fixtures.processes import wait_until
from tests.site.clients import CORRUPT_PDF, Api, pdf, wait_for_site

pytestmark = pytest.mark.slow
SITE_VARIABLES = ("DJANGO_", "SLUICE_", "DATABASE_", "REDIS_", "ELASTICSEARCH_", "OPENSEARCH_")


class Site:
    def __init__(self, home, *arguments, port=None, **variables):
        self.home = home
        self.port = port or free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.log = home.with_name(f"{home.name}-{self.port}.log")
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(SITE_VARIABLES)},
            "SLUICE_HOME": str(home),
            "SLUICE_EMBEDDER": "none",
            **variables,
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "project.run", "--port", str(self.port), *arguments],
                cwd=CHECKOUT,
                env=self.environment,
                stdout=log,
                stderr=log,
            )

    def printed(self, pattern):
        wait_for_site(self.process, self.port)
        return wait_until(lambda: re.search(pattern, self.log.read_text(), re.M))[1]

    def api(self):
        return Api(self.address, self.printed(r"^API key: +(\S+)"))

    def manage(self, *arguments):
        line = commands.manage(*map(str, arguments))
        return subprocess.check_output(line, cwd=CHECKOUT, env=self.environment, text=True)

    def work(self):
        self.manage("rqworker", "sluice", "--burst", "--worker-class", commands.WARM_WORKER)

    def children(self, word=""):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if word in " ".join(command_line(child))]

    def stop(self, how=signal.SIGTERM):
        """Gives the exit status, once every process that it had started has ended."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(how)
        status = self.process.wait(120)
        wait_until(lambda: not any(map(command_line, family)))
        return status

    def refusal(self):
        assert self.process.wait(300) == 1
        assert "Traceback" not in self.log.read_text()
        return self.log.read_text()


def command_line(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


@pytest.fixture
def start(tmp_path):
    sites = []

    def started(*arguments, home="home", **options):
        sites.append(Site(tmp_path / home, *arguments, **options))
        return sites[-1]

    yield started
    for site in sites:
        if site.process.poll() is None:
            site.stop()
        print(site.log.read_text())


def test_the_first_start_serves_the_examples_and_restarts_what_dies(start):
    site = start("--workers", "1", SLUICE_EMBEDDER="", DJANGO_SUPERUSER_PASSWORD="given-by-me")
    api = site.api()
    assert site.printed(r"^Password: +(\S+)") == "given-by-me"
    wait_until(lambda: api.get("queue")["completed"] == 5)

    answer = subprocess.check_output(site.printed(r"^(curl .*)"), shell=True)
    best = json.loads(answer)["results"][0]
    assert "30 days" in best["text"]
    assert best["document"]["metadata"]["department"] == "Support"

    doomed = []
    for word in ("redis.sock", "rqworker", "gunicorn"):
        [child] = site.children(word)
        doomed += [child, *child.children(recursive=True)]
        child.kill()
    # Until they too have ended, the dead server's own workers could take a request and drop it.
    wait_until(lambda: not any(map(command_line, doomed)))
    document = api.upload("docs", "map.pdf", pdf("The bothy lies north of the loch."))
    assert api.settled(document)["status"] == "completed"
    assert api.found("bothy")[0] == "map.pdf"
    wait_until(lambda: api.get("health")["status"] == "ok")

    assert "running on" in start().refusal()
    assert site.stop(signal.SIGINT) == 0


def test_two_tenants_share_the_site_during_an_import(start, shared_data):
    site = start()
    demo = site.api()
    python = Api(site.address, site.manage("sluice_tenant", "python", "--new-key").split()[-1])
    site.manage("sluice_import", "python", "peps", shared_data / "peps.jsonl.gz")

    upload = demo.settled(demo.upload("docs", "map.pdf", pdf("The bothy lies by the loch.")))
    assert demo.found("bothy") == ["map.pdf"]
    broken = demo.settled(demo.upload("docs", "broken.pdf", CORRUPT_PDF))
    assert broken["error"]["code"] == "corrupt"
    assert demo.settled(demo.post(f"documents/{broken['id']}/retry"))["attempts"] == 2

    wait_until(lambda: python.get("queue")["completed"] == 701, 600)
    with gzip.open(shared_data / "peps.jsonl.gz") as lines:
        right = {
            pep["name"]
            for pep in map(json.loads, lines)
            if "Guido van Rossum" in pep["metadata"]["Author"]
            and pep["metadata"]["Status"] == "Final"
        }
    wanted = {"Author": "guido van rossum", "Status": "Final"}
    both = {"and": [{"key": key, "op": "=", "value": value} for key, value in wanted.items()]}
    assert python.post("documents/filter", filter=both)["count"] == len(right)
    found = python.found("type hints", filter=both, limit=100)
    assert "Type Hints" in found[:3]
    assert set(found) <= right

    assert python.found("bothy") == demo.found("decorators") == []
    assert python.http.get(f"documents/{upload['id']}").status_code == 404
    assert demo.http.get("sources/peps").status_code == 404


def test_logs_carry_ids_but_no_content_or_secrets(start):
    site = start("--workers", "1", SLUICE_LOG_LEVEL="info")
    api = site.api()
    greeting = site.printed(r"([\s\S]*Ctrl-C)")
    good = api.upload("docs", "private.pdf", pdf("A private matter."), metadata='{"private": 1}')
    bad = api.upload("docs", "private.docx", b"PK\3\4private")
    assert [api.settled(each)["status"] for each in (good, bad)] == ["completed", "failed"]
    assert api.found("private") == ["private.pdf"]
    assert Api(site.address, "private").http.get("documents?source=private").status_code == 401
    site.stop()
    log = site.log.read_text().removeprefix(greeting)
    assert f"tenant=demo document={good['id']} state=completed" in log
    assert f"tenant=demo document={bad['id']} state=failed" in log
    assert "private" not in log
    assert api.http.headers["Authorization"].split()[1] not in log


def test_a_backup_of_the_database_and_the_files_is_enough(start, tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "otters.txt").write_text("Otters sleep on kelp.")
    site = start("--workers", "0", str(folder))
    api, key = site.api(), site.printed(r"^API key: +(\S+)")
    wait_until(lambda: api.get("queue")["waiting"] == 1)
    kept = api.upload("docs", "kept.pdf", pdf("Herons fish at dawn."), metadata='{"year": 2020}')
    broken = api.upload("docs", "broken.pdf", CORRUPT_PDF)
    site.work()
    broken = api.settled(broken)
    waiting = api.upload("docs", "waiting.txt", b"Badgers dig setts.")

    backup = tmp_path / "backup"
    backup.mkdir()
    with closing(sqlite3.connect(site.home / "db.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(backup / "db.sqlite3")])
    shutil.copytree(site.home / "files", backup / "files")

    api.call("DELETE", f"documents/{kept['id']}")
    api.upload("docs", "later.txt", b"Herons nest in trees.", metadata='{"year": 2020}')
    site.work()
    site.manage("sluice_reindex", "demo")  # or so small an index would not be saved
    assert api.found("herons") == ["later.txt"]
    assert site.stop() == 0

    # Over the site's own data, where the indexes are now ahead; and on a new machine.
    for stale in site.home.glob("db.sqlite3*"):
        stale.unlink()
    for home in ("home", "new-home"):
        shutil.copytree(backup, tmp_path / home, dirs_exist_ok=True)
        restored = start("--workers", "1", home=home)
        assert restored.printed(r"^(For a new API key)")
        api = Api(restored.address, key)
        assert api.found("herons") == ["kept.pdf"]
        assert api.found("otters") == ["otters.txt"]
        matches = api.post("documents/filter", filter={"key": "year", "op": "=", "value": 2020})
        assert [document["id"] for document in matches["results"]] == [kept["id"]]
        assert api.http.get(f"documents/{kept['id']}/file").content == pdf("Herons fish at dawn.")
        assert api.get(f"documents/{broken['id']}")["error"] == broken["error"]
        assert api.settled(waiting)["status"] == "completed"
        restored.stop()


@pytest.mark.skipif(not shutil.which("setpriv"), reason="Only Linux can tell the children.")
def test_nothing_outlives_a_killed_run(start):
    site = start("--workers", "1")
    site.api()
    assert site.stop(signal.SIGKILL) == -signal.SIGKILL


def test_a_port_in_use_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in start(port=taken.getsockname()[1]).refusal()


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("REDIS_URL", "redis://{}"),
        ("DATABASE_URL", "postgres://{}/sluice"),
        ("DATABASE_URL", "{}"),
        ("OPENSEARCH_URL", "http://{}"),
    ],
)
def test_a_server_that_does_not_answer_is_named(start, variable, url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*deaf.getsockname())
        assert variable in start(**{variable: url.format(address)}).refusal()


def test_a_model_that_cannot_be_downloaded_is_explained(start, tmp_path):
    site = start(SLUICE_EMBEDDER="", HF_HUB_CACHE=str(tmp_path / "empty"), HF_HUB_OFFLINE="1")
    assert "could not be downloaded" in site.refusal()
    assert "SLUICE_EMBEDDER=none scripts/run" in site.refusal()
