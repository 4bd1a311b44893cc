from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from sluice.ingestion.errors import SluiceError
from sluice.ingestion.importing import Layout, import_path
from sluice.ingestion.importing.consoles import Console
from sluice.ingestion.importing.layouts import DATE_ORDERS, DECIMAL_MARKS, TYPES


class Command(BaseCommand):
    help = "Imports a file, a folder, or the rows of a CSV, XLSX or JSON Lines file."
    requires_system_checks = ["sluice"]  # the others load the whole site

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("source", help="made if it doesn't exist")
        parser.add_argument("path")
        parser.add_argument("--catalogue", metavar="FILE", help="metadata for the folder's files")
        parser.add_argument("--wait", action="store_true", help="until all are processed")
        parser.add_argument("--as-file", action="store_true", help="a table is one document")

        add = parser.add_argument_group(
            "catalogues", "Found from the file if left out."
        ).add_argument
        add("--header-row", type=int, metavar="NUMBER", help="the row that names the columns")
        add("--id-column", metavar="COLUMN", help="identifies a row; '' for none")
        add("--name-column", metavar="COLUMN", help="the document's name")
        add("--file-column", metavar="COLUMN", help="the file that a row describes")
        add(
            "--text-column",
            metavar="COLUMN",
            dest="text_columns",
            action="append",
            help="the document's text; may be repeated",
        )
        add(
            "--type",
            metavar="COLUMN=TYPE",
            dest="types",
            action="append",
            help=f"one of {', '.join(TYPES + DATE_ORDERS)}; may be repeated",
        )
        add("--date-order", choices=DATE_ORDERS)
        add("--latest-year", type=int, metavar="YEAR", help="that a two-digit year can mean")
        add("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="a point or a comma")
        add("--encoding", help="such as cp1252")
        add("--sheet", help="of a workbook")

    def handle(self, *args: Any, **options: Any) -> None:
        started = timezone.now()
        console = Console(self, options["verbosity"])
        try:
            try:
                import_path(
                    options["tenant"],
                    options["source"],
                    options["path"],
                    catalogue=options["catalogue"],
                    as_file=options["as_file"],
                    layout=_layout(options),
                    report=console,
                )
            finally:
                console.end()
            failed = console.wait(started) if options["wait"] else 0
        except SluiceError as error:
            raise CommandError(error.message) from None
        if console.refused or failed:
            counts = {"refused": console.refused, "failed": failed}
            told = " and ".join(f"{count:,} {word}" for word, count in counts.items() if count)
            raise CommandError(f"{told}, as listed above. The rest was imported.")


def _layout(options: dict[str, Any]) -> Layout:
    given = {f.name: options[f.name] for f in fields(Layout) if options[f.name] is not None}
    types = [declared.rpartition("=") for declared in given.pop("types", [])]
    if not all(column for column, _, _ in types):
        raise CommandError("Write --type as COLUMN=TYPE, such as --type price=number.")
    return Layout(**given, types={column: kind for column, _, kind in types})
