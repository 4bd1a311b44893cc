"""What Sluice adds to a site's start: settings, apps, URLs and system checks, in a new process."""

import argparse
import os
import resource
import subprocess
import sys
from functools import partial

from benchmarks import harness
from project.home import CHECKOUT

# Ends without the interpreter's clean-up, which is no part of a start.
SITE = """
import os, sys
import django
from django.conf import settings
from project import base

has, checked = sys.argv[1], sys.argv[2] == "True"
left_out = {"sluice": (), "libraries": ("sluice",), "bare": ("sluice", "rest_fr", "django_rq")}[has]
settings.configure(
    **{name: value for name, value in vars(base).items() if name.isupper()}
    | {"INSTALLED_APPS": [app for app in base.INSTALLED_APPS if not app.startswith(left_out)]}
    | {"ROOT_URLCONF": "__main__", "SECRET_KEY": "start", "MEDIA_ROOT": "files"},
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    RQ_QUEUES={name: {"URL": "unix:///unused"} for name in ("sluice", "sluice-priority")},
)
from django.core.wsgi import get_wsgi_application
get_wsgi_application()
from django.contrib import admin
from django.urls import include, path, reverse
urlpatterns = [path("admin/", admin.site.urls)]
if has == "sluice":
    urlpatterns.append(path("", include("sluice.urls")))
reverse("admin:index")
if checked:
    from django.core.checks import run_checks
    assert not run_checks(), run_checks()
os._exit(0)
"""


def children_cpu_seconds() -> float:
    """A start waits for nothing, and other processes disturb this less than the wall clock."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(checked: bool, rounds: int) -> list[str]:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    run = partial(subprocess.run, cwd=CHECKOUT, env=environment, check=True)
    sides = {
        has: partial(run, [sys.executable, "-c", SITE, has, str(checked)])
        for has in ("bare", "libraries", "sluice")
    }
    bare, libraries, sluice = harness.interleaved(
        sides, rounds=rounds, warm_up=1, clock=children_cpu_seconds
    ).values()
    figures = (bare, libraries, sluice, sluice - libraries)
    return [
        "A command, with system checks" if checked else "A web process",
        *map(harness.ms, figures),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    harness.print_table(
        ["Start", "Django with its admin", "And DRF and django-rq", "And Sluice", "Sluice adds"],
        (measure(checked, rounds) for checked in (False, True)),
    )
    print(f"\n{harness.hardware()}")


if __name__ == "__main__":
    main()
