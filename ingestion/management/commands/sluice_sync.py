import os
from argparse import ArgumentParser
from getpass import getpass
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import router, transaction
from django.utils import timezone

from sluice.ingestion.errors import SluiceError
from sluice.ingestion.importing.consoles import Console, let_work, printable
from sluice.ingestion.importing.paths import source_for
from sluice.ingestion.models import Sync
from sluice.ingestion.syncing import describe_sync, get_sync, remove_sync, set_sync, sync_now
from sluice.ingestion.tenants import get_tenant


class Command(BaseCommand):
    help = "Queues a run of every synced source, of a tenant's, or of one. Also sets one up."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", nargs="?")
        parser.add_argument("source", nargs="?")
        parser.add_argument("--wait", action="store_true", help="until all is synced and processed")
        setup = parser.add_argument_group("setting up one source, which is made if needed")
        kind = setup.add_mutually_exclusive_group()
        kind.add_argument("--folder", metavar="PATH", help="under one of the FOLDER_ROOTS")
        kind.add_argument(
            "--notion", action="store_true", help="the token is NOTION_TOKEN, or is asked for"
        )
        kind.add_argument("--remove", action="store_true", help="stop syncing; the documents stay")
        setup.add_argument("--page", action="append", default=[], help="a Notion link or id")
        setup.add_argument("--data-source", action="append", default=[], help="likewise")
        setup.add_argument("--every", type=int, metavar="MINUTES", help="0 ends the schedule")

    def handle(self, *args: Any, **options: Any) -> None:
        started = timezone.now()
        try:
            syncs = self._queue(options)
            if not options["wait"]:
                for sync in syncs:
                    self.stdout.write(f"{sync.tenant}/{sync}: queued.")
                return
            troubled = []
            for sync in syncs:
                console = Console(self, options["verbosity"])
                console.source = sync.source
                if self._follow(sync) | bool(console.wait(started)):
                    troubled.append(f"{sync.tenant}/{sync}")
        except SluiceError as error:
            raise CommandError(error.message) from None
        if troubled:
            raise CommandError(f"Not everything was synced in {', '.join(troubled)}.")

    def _queue(self, options: dict[str, Any]) -> list[Sync]:
        tenant, source = options["tenant"], options["source"]
        sets_up = options["folder"] or options["notion"] or options["every"] is not None
        if (options["page"] or options["data_source"]) and not options["notion"]:
            raise CommandError("--page and --data-source go with --notion.")
        if (sets_up or options["remove"]) and not source:
            raise CommandError("Name the tenant and the source.")
        if options["remove"]:
            remove_sync(tenant, source)
            self.stdout.write(f"{tenant}/{source}: no longer synced. Its documents stay.")
            return []
        if source:
            return [_set_up(options) if sets_up else sync_now(tenant, source)]
        syncs = Sync.objects.select_related("tenant", "source").order_by("pk")
        syncs = syncs.filter(tenant=get_tenant(tenant)) if tenant else syncs
        if not syncs:
            self.stdout.write("No source is synced. Set one up with --folder or --notion.")
        return [sync_now(sync.tenant, sync.source) for sync in syncs]

    def _follow(self, sync: Sync) -> bool:
        """Waits for the run that was asked for. Returns whether it had an error."""
        last = sync.run + 1
        while (sync.run, not sync.phase) < (last, True):
            let_work(sync.tenant)
            sync = get_sync(sync.tenant, sync.source)
        state = describe_sync(sync)
        counts = [f"{n:,} {word.replace('_', ' ')}" for word, n in state["counts"].items() if n]
        self.stdout.write(f"{sync.tenant}/{sync}: {', '.join(counts) or 'nothing was synced'}.")
        for problem in sync.problems:
            self.stderr.write(printable("{name}: {message}".format(**problem)))
        if sync.error_code not in ("", "items_failed"):
            self.stderr.write(printable(sync.error_message))
        return bool(sync.error_code)


def _set_up(options: dict[str, Any]) -> Sync:
    tenant = get_tenant(options["tenant"])
    old = Sync.objects.filter(tenant=tenant, source__code=options["source"]).first()
    chosen: dict[str, Any]
    secret = None
    if options["folder"]:
        path = Path(options["folder"])
        kind, chosen = "folder", {"path": str(path.resolve() if path.is_dir() else path)}
    elif options["notion"]:
        kind, chosen = "notion", {"pages": options["page"], "data_sources": options["data_source"]}
        secret = os.environ.get("NOTION_TOKEN")
        if not secret and not (old and old.secret) and os.isatty(0):
            secret = getpass("Notion token: ")
    else:
        old = get_sync(tenant, options["source"])
        kind, chosen = old.source.kind, old.options
    minutes = old.every_minutes if old and options["every"] is None else options["every"]
    with transaction.atomic(router.db_for_write(Sync)):
        return set_sync(
            tenant,
            source_for(tenant, options["source"]),
            kind=kind,
            options=chosen,
            secret=secret,
            every_minutes=minutes or None,
            trusted=True,
        )
