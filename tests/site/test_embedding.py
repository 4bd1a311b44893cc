"""Installs Sluice outside the checkout, into a copy of the site in host/."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from uv import find_uv_bin

from project.databases import database
from project.home import CHECKOUT
from project.services.programs import install
from project.services.servers import Postgres, Redis, free_port
from tests.fixtures.processes import wait_until
from tests.site.clients import CORRUPT_PDF, Api, pdf, wait_for_site

pytestmark = pytest.mark.slow
PREFIX = "/tools/knowledge"
PACKAGED = (
    "pyproject.toml",
    "README.md",
    "LICENSE",
    "sluice",
    "ingestion",
    "metadata",
    "dashboard",
)
HEAVY = {
    *("numpy", "onnxruntime", "tokenizers", "tantivy", "pyroaring", "pypdfium2", "docx", "pptx"),
    *("openai", "elasticsearch", "opensearchpy", "drf_spectacular"),
}
ACCOUNTS = """
from shop.models import Account
for name, fields in {
    "boss": {"is_superuser": True},
    "clerk": {"company": "acme", "team": "sales"},
}.items():
    account = Account(email=f"{name}@shop.example", is_staff=True, **fields)
    account.set_password("secret")
    account.save()
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return run(find_uv_bin(), *arguments)


def python(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    return install(f"python {version}.*") / "bin/python"


class Host:
    def __init__(self, folder, database_url, redis_url):
        self.folder = folder / "host"
        self.python = folder / "venv/bin/python"
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "PYTHONPATH": "",
            "HOST_DATABASE": json.dumps(database(database_url) | {"CONN_MAX_AGE": 0}),
            "HOST_REDIS_URL": redis_url,
            "HOST_SLUICE": json.dumps({"INDEX_FOLDER": str(folder / "index")}),
        }
        shutil.copytree(Path(__file__).parent / "host", self.folder)
        docs = (CHECKOUT / "docs/embedding.md").read_text()
        for name, code in re.findall(r"```python\n# (shop/\S+)\n(.*?)```", docs, re.S):
            (self.folder / name).write_text(code)

    def manage(self, *arguments, **variables):
        environment = self.environment | variables
        return run(self.python, "manage.py", *arguments, cwd=self.folder, env=environment)

    @contextmanager
    def running(self, *arguments):
        command = [self.python, "manage.py", *arguments]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as process:
            try:
                yield process
            finally:
                process.terminate()


def install_wheel(folder):
    """On the oldest Python and Django."""
    uv("build", "--out-dir", folder, CHECKOUT)  # by way of the source archive
    [wheel] = folder.glob("*.whl")
    uv("venv", "--python", python("3.11"), folder / "venv")
    pinned = ["--constraints", CHECKOUT / "requirements.txt"]
    return [*pinned, f"django-sluice[formats,onnx] @ {wheel.as_uri()}", "django==5.2.*"]


def install_from_git(folder):
    """On the newest Django, and the newest of everything else."""
    repository = folder / "repository"
    repository.mkdir()
    run("cp", "-RP", *PACKAGED, ".gitignore", repository, cwd=CHECKOUT)
    identity = ["-c", "user.name=Tests", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Sluice"]):
        run("git", *command, cwd=repository)
    uv("venv", "--python", python("3.13"), folder / "venv")
    requirement = f"django-sluice[formats,onnx] @ git+{repository.as_uri()}"
    return [requirement, "django>=6", "psycopg[binary]"]


@pytest.fixture(scope="module", params=["wheel-3.11-sqlite", "git-3.13-postgres"])
def host(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    with ExitStack() as stack:
        if request.param.startswith("wheel"):
            requirements, database_url = install_wheel(folder), f"sqlite:///{folder}/db.sqlite3"
        else:
            requirements = install_from_git(folder)
            database_url = stack.enter_context(Postgres(durable=False)).url
        host = Host(folder, database_url, stack.enter_context(Redis()).url)
        uv("pip", "install", "--python", host.python, *requirements)
        host.manage("makemigrations", "shop", "ingestion")
        host.manage("migrate")
        yield host


def test_the_host_passes_its_checks_and_loads_nothing_heavy(host):
    script = """
import sys
from django.core.management import call_command
call_command("check", fail_level="WARNING")
call_command("makemigrations", check=True)
print(*sys.modules)
"""
    modules = set(host.manage("shell", "--command", script).split())
    assert "sluice.urls" in modules
    assert not modules & HEAVY


def test_the_hosts_own_tests_need_no_redis(host):
    assert "Found 1 test" in host.manage("test", "shop", HOST_REDIS_URL="unix:///nowhere")


def test_a_stock_worker_ingests_and_people_retry_filter_and_search(host, browser):
    host.manage("shell", "--command", ACCOUNTS)
    api = Api(host.address + PREFIX, host.manage("sluice_tenant", "acme", "--new-key").split()[-1])
    with (
        host.running("runserver", "--noreload", "--insecure", str(host.port)) as web,
        host.running("rqworker", "sluice-priority", "sluice", "mail"),
        browser.new_context(base_url=host.address) as context,
    ):
        wait_for_site(web, host.port, PREFIX)
        broken = ingest_filter_and_search(api)
        host.manage("sluice_sweep", "--once")
        host.manage("sluice_status")

        page = context.new_page()
        page.set_default_timeout(120_000)
        complaints = []
        page.on("console", lambda note: "Security" in note.text and complaints.append(note.text))
        page.on("pageerror", complaints.append)
        log_in(page, "boss")
        page.get_by_role("button", name="Retry", exact=True).first.click()
        wait_until(lambda: api.get(f"documents/{broken['id']}")["attempts"] == 2)
        for path in ("sources/wiki", f"sources/wiki/{broken['id']}", "api/v1/docs"):
            assert page.goto(f"{PREFIX}/{path}").ok
        assert page.goto("/office/sluice_ingestion/tenant/").ok
        assert not complaints
        assert page.request.get("/").json() == {"shop": {"page": "the host's own"}}

        context.clear_cookies()
        log_in(page, "clerk")
        listed = page.request.get(f"{PREFIX}/api/v1/documents").json()
        assert [document["name"] for document in listed["results"]] == ["prices.pdf"]

        api.call("DELETE", "sources/wiki")
        assert api.found("discount") == []


def ingest_filter_and_search(api):
    api.post("sources", code="wiki")
    api.call("PUT", "sources/wiki/schema", json={"fields": [{"key": "team", "type": "keyword"}]})
    content = pdf("Wholesale customers get a discount.")
    prices = api.upload("wiki", "prices.pdf", content, metadata='{"team": "sales"}')
    pay = api.post(
        "sources/wiki/documents",
        name="pay",
        text="Salaries are paid monthly.",
        metadata={"team": "people"},
    )
    broken = api.settled(api.upload("wiki", "broken.pdf", CORRUPT_PDF))
    assert (broken["status"], broken["attempts"]) == ("failed", 1)
    assert [api.settled(each)["status"] for each in (prices, pay)] == ["completed"] * 2
    assert re.match(r"\d{4}-\d\d-\d\dT", prices["created_at"])
    assert api.http.get(f"documents/{prices['id']}/file").content == content

    sales = {"key": "team", "op": "=", "value": "sales"}
    assert api.post("documents/filter", filter=sales)["count"] == 1
    assert api.found("When do I get my wages?")[0] == "pay"
    assert api.found("When do I get my wages?", filter=sales) == ["prices.pdf"]
    assert api.http.post("search", json={"filtre": sales}).json()["code"] == "invalid"
    assert "/search" in api.get("openapi")["paths"]
    return broken


def log_in(page, name):
    page.goto(f"{PREFIX}/sources/dashboard")
    assert "/office/login/" in page.url
    page.fill("[name=username]", f"{name}@shop.example")
    page.fill("[name=password]", "secret")
    page.click("[type=submit]")
    page.wait_for_url(f"**{PREFIX}/sources/dashboard*")
