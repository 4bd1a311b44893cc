from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from sluice.ingestion import tenants
from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models import Tenant


class Command(BaseCommand):
    help = "Creates or changes a tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--name")
        parser.add_argument("--plan", help="the name of a plan")
        parser.add_argument("--weight", type=int, help="its share of worker time")
        parser.add_argument("--concurrency", type=int, help="the workers that it is entitled to")
        parser.add_argument("--paused", action=BooleanOptionalAction)
        parser.add_argument(
            "--new-key", action="store_true", help="print a new write key as the last line"
        )

    def handle(self, *args: Any, slug: str, new_key: bool, **options: Any) -> None:
        names = ("name", "plan", "weight", "concurrency", "paused")
        fields = {name: options[name] for name in names if options[name] is not None}
        try:
            known = Tenant.objects.filter(slug=slug).exists()
            tenant = (tenants.change_tenant if known else tenants.create_tenant)(slug, **fields)
        except SluiceError as error:
            raise CommandError(error.message) from None
        plan = tenants.plan_of(tenant)
        self.stdout.write(
            f"{'Tenant' if known else 'Created tenant'} {tenant}: plan {plan}, "
            f"weight {plan.weight}, concurrency {plan.concurrency}"
            f"{', paused' if tenant.paused else ''}."
        )
        if new_key:
            self.stdout.write(tenants.create_key(tenant)[1])
