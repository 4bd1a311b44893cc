import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from project.home import CHECKOUT
from sluice.ingestion.conf import MB
from sluice.ingestion.parsing import isolation, read, warm
from tests.fixtures.processes import wait_until
from tests.parsing.making import failure, text_of
from tests.parsing.parsers import PATH


@pytest.fixture(autouse=True)
def obedient(sluice_settings, monkeypatch):
    sluice_settings(PARSERS=[PATH])
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE")  # or each child would take a second to set up


def parser_pid():
    return int(text_of(b"order pid").split()[-1])


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_hosts_parser_goes_first_and_leaves_other_files_alone():
    reading = read(b"order soup", "orders.txt")
    assert reading.media_type == "text/x-orders"
    assert (reading.chunks[0].page, reading.chunks[0].headings) == (3, ["soup"])
    assert read(b"No orders today.", "orders.txt").media_type == "text/plain"


def test_a_hosts_parser_can_import_models(monkeypatch):
    isolation.stop_idle()
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    assert text_of(b"order model").startswith("Tenant")


def test_one_process_serves_file_after_file_whatever_their_errors():
    warm()
    pid = parser_pid()
    refusal, fault = failure(b"order refuse"), failure(b"order raise")
    assert (refusal.code, refusal.permanent, refusal.retry_after) == ("busy", False, 7)
    assert (fault.code, fault.permanent) == ("parser_error", False)
    assert "secret" not in fault.message
    assert parser_pid() == pid != os.getpid()


def test_a_crash_costs_only_its_file():
    error = failure(b"order crash")
    assert (error.code, error.permanent) == ("parser_crashed", False)
    assert "Segmentation" in error.message
    assert parser_pid()


@pytest.mark.parametrize(("order", "permanent"), [("sleep", False), ("spin", True)])
def test_a_parser_is_stopped_at_the_time_limit(sluice_settings, monkeypatch, order, permanent):
    pid = parser_pid()
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "BUSY_SHARE", 0.02)  # a loaded machine grants no more
        sluice_settings(PARSE_SECONDS=2 if permanent else 1)
        error = failure(f"order {order}".encode())
    assert (error.code, error.permanent) == ("parse_timeout", permanent)
    assert has_ended(pid)


@pytest.mark.parametrize("order", [b"order grow", b"order leap"])
def test_a_parser_is_stopped_at_the_memory_limit(sluice_settings, order):
    sluice_settings(PARSE_MEMORY_BYTES=150 * MB)
    error = failure(order)
    assert (error.code, error.permanent) == ("parse_memory", True)
    assert "150 MB" in error.message
    assert parser_pid()


def test_a_process_that_died_while_idle_costs_nothing():
    pid = parser_pid()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_ended(pid))
    assert parser_pid() != pid


def test_a_process_outlasts_the_signal_to_shut_down():
    pid = parser_pid()
    os.kill(pid, signal.SIGTERM)
    assert parser_pid() == pid


def test_a_process_that_cannot_start_is_not_blamed_on_the_file(monkeypatch):
    isolation.stop_idle()
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "no.such.settings")
    error = failure(b"Fine text.")
    assert (error.code, error.permanent) == ("parser_unavailable", False)


def test_an_interrupted_read_never_answers_for_the_next_file():
    def interrupt():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        read(b"first", "a", on_parsed=interrupt)
    assert text_of(b"second") == "second"


def test_threads_get_their_own_answers_and_their_processes_outlive_them():
    texts = [f"Note {number}" for number in range(100)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda text: text_of(text.encode()), texts)) == texts
    kept = {child.process.pid for child in isolation._idle}
    assert parser_pid() in kept


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_gets_a_process_of_its_own(tmp_path):
    ours = parser_pid()
    if not (horse := os.fork()):
        try:
            read(f"order pid {tmp_path}/pid".encode(), "a")
        finally:
            os._exit(0)
    os.waitpid(horse, 0)
    theirs = int((tmp_path / "pid").read_text())
    assert theirs != ours == parser_pid()
    wait_until(lambda: has_ended(theirs))


PARENT = """
import os, sys
from django.conf import settings
settings.configure(SLUICE={"PARSERS": [sys.argv[1]], "PARSE_SECONDS": 600})
from sluice.ingestion.parsing import read, warm
warm()
if not os.fork():  # a work horse that outlives its parent must not keep the parser alive
    sys.stdin.read()
    os._exit(0)
read(sys.argv[2].encode(), "a")
"""


def test_a_busy_parser_dies_with_its_parent(tmp_path):
    note = tmp_path / "pid"
    line = [sys.executable, "-c", PARENT, PATH, f"order spin {note}"]
    with subprocess.Popen(line, cwd=CHECKOUT, stdin=subprocess.PIPE) as parent:
        try:
            pid = int(wait_until(lambda: note.exists() and note.read_text()))
        finally:
            parent.kill()
        wait_until(lambda: has_ended(pid), seconds=30)
