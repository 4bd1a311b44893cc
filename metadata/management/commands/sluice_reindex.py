from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models import Tenant
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.feed import read_head
from sluice.metadata.indexes import get_index
from sluice.metadata.search import upkeep


class Command(BaseCommand):
    help = (
        "Rebuilds indexes from the database, while the old ones go on answering. "
        "Nothing is parsed or embedded again."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenants", nargs="*", metavar="TENANT", help="default: every tenant")

    def handle(self, *args: Any, tenants: list[str], verbosity: int, **options: Any) -> None:
        try:
            for tenant in [get_tenant(slug) for slug in tenants] or Tenant.objects.order_by("slug"):
                get_index().rebuild(tenant)
                upkeep.rebuild(tenant)
                if verbosity:
                    self.stdout.write(f"{tenant.slug}: {read_head(tenant).documents:,} documents")
        except SluiceError as error:
            raise CommandError(error.message) from error
