"""What `scripts/run` does to the site before it serves."""

import os
import secrets
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction

from project.services.programs import ServiceError
from sluice.ingestion.embedding import get_embedder
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.models import Tenant
from sluice.ingestion.tenants import create_key, create_tenant
from sluice.metadata.monitoring.health import health

USER = "admin"
TENANT = "demo"
SOURCE = "docs"
QUESTION = "How long do I have to return a tent?"


@dataclass(frozen=True, kw_only=True)
class Welcome:
    password: str
    key: str


def prepare() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=False)
    problems = health().problems
    if "redis_down" in problems and os.environ.get("REDIS_URL"):
        raise ServiceError(
            "Redis doesn't answer. Correct REDIS_URL, or unset it for a private one."
        )
    if "index_down" in problems:
        raise ServiceError(
            "The index cannot be reached. Check ELASTICSEARCH_URL or OPENSEARCH_URL."
        )
    if embedder := get_embedder():
        print("Loading the embedding model. The first start downloads it.", flush=True)
        try:
            embedder.warm()
        except ProcessingError as error:
            raise ServiceError(
                f"{error.message}\n\nTo go on without the model:\n\n"
                "    SLUICE_EMBEDDER=none scripts/run\n"
            ) from error


@transaction.atomic
def make_first_accounts() -> Welcome | None:
    if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username=USER):
        return None
    password = os.environ.get("DJANGO_SUPERUSER_PASSWORD") or secrets.token_hex(10)
    User.objects.create_superuser(USER, password=password)
    tenant = Tenant.objects.filter(slug=TENANT).first() or create_tenant(TENANT)
    return Welcome(password=password, key=create_key(tenant)[1])


def greeting(address: str, welcome: Welcome | None) -> str:
    lines = [f"Dashboard: {address}/sources/dashboard", f"API docs:  {address}/api/v1/docs"]
    if welcome:
        lines += [
            f"User:      {USER}",
            f"Password:  {welcome.password}",
            f"API key:   {welcome.key}",
            "",
            "The password and the key are shown only this once. Try a search:",
            "",
            f"curl {address}/api/v1/search -H 'Authorization: Bearer {welcome.key}' "
            f"""-H 'Content-Type: application/json' -d '{{"query": "{QUESTION}", "limit": 3}}'""",
        ]
    else:
        lines += [
            "",
            f"For a new password: .venv/bin/python manage.py changepassword {USER}",
            f"For a new API key:  .venv/bin/python manage.py sluice_tenant {TENANT} --new-key",
        ]
    return "\n".join(["", *lines, "", "Ctrl-C stops Sluice."])
