"""Times `sluice_import` from start to exit, with its peak memory; then exports and syncs."""

import csv
import json
import math
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import httpx

from benchmarks import harness
from project.home import CHECKOUT

SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiouäö"]


def catalogue(count: int) -> Iterator[dict[str, Any]]:
    """Rows of about 500 bytes, in which most values are different."""
    chance = random.Random(1)
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(5000)]
    for number in range(count):
        yield {
            "id": f"item-{number}",
            "name": " ".join(chance.choices(words, k=3)),
            "text": " ".join(chance.choices(words, k=50)),
            "price": round(chance.uniform(1, 900), 2),
            "stock": chance.randrange(100_000),
            "added": date(2000, 1, 1) + timedelta(days=chance.randrange(9000)),
            "team": chance.choice(words[:20]),
            "active": chance.random() < 0.5,
        }


def write_csv(path: Path, count: int) -> None:
    """As a German Excel saves it."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.DictWriter(file, list(next(catalogue(1))), delimiter=";")
        table.writeheader()
        for row in catalogue(count):
            price, added = str(row["price"]).replace(".", ","), f"{row['added']:%d.%m.%Y}"
            table.writerow(row | {"price": price, "added": added})


def write_jsonl(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row, default=str) + "\n" for row in catalogue(count))


def write_xlsx(path: Path, count: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(next(catalogue(1))))
    for row in catalogue(count):
        sheet.append(list(row.values()))
    book.save(path)


def write_folder(path: Path, count: int) -> None:
    path.mkdir()
    for row in catalogue(count):
        (path / f"{row['id']}.txt").write_text(row["text"])


def command(*arguments: object) -> tuple[float, str]:
    """Seconds and peak memory. A small process starts it: a child inherits its parent's peak."""
    starter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-S", "-c", starter, sys.executable, "manage.py", *map(str, arguments)]
    started = time.perf_counter()
    peak = int(subprocess.check_output([*line, "-v0"], cwd=CHECKOUT))
    return (
        time.perf_counter() - started,
        f"{peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB",
    )


def imports(inputs: list[tuple[str, Path]]) -> Iterator[list[str]]:
    from sluice.ingestion.tenants import create_tenant

    for number, (label, path) in enumerate(inputs):
        tenant = create_tenant(f"import-{number}")
        before = sum(os.times()[2:4])
        first, peak = command("sluice_import", tenant, "docs", path)
        busy = sum(os.times()[2:4]) - before
        again, _ = command("sluice_import", tenant, "docs", path)
        rows = tenant.documents.count()
        yield [
            label,
            f"{rows:,}",
            *(f"{rows / spent:,.0f}" for spent in (first, busy, again)),
            peak,
        ]


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def exports(path: Path) -> Iterator[list[str]]:
    """Over HTTP, once the index has caught up."""
    from sluice.ingestion.tenants import create_key, create_tenant

    command("sluice_import", tenant := create_tenant("export"), "docs", path)
    headers = {"Authorization": f"Bearer {create_key(tenant)[1]}"}
    with harness.web_server() as address, httpx.Client(headers=headers, timeout=600) as client:
        for format in ("jsonl", "csv"):
            url, body = f"{address}/api/v1/documents/export", {"format": format}
            while (response := client.post(url, json=body)).status_code == 503:
                time.sleep(1)
            rows = int(response.raise_for_status().headers["Sluice-Count"])
            seconds = timed(partial(client.post, url, json=body))
            yield [f"Export as {format}", f"{rows:,}", f"{rows / seconds:,.0f}"]


def syncs(folder: Path) -> Iterator[list[str]]:
    """A run's slices, without the processing of its documents."""
    from sluice.ingestion.sources import create_source
    from sluice.ingestion.syncing import advance, set_sync
    from sluice.ingestion.tenants import create_tenant

    source = create_source(tenant := create_tenant("sync"), "docs")
    sync = set_sync(tenant, source, kind="folder", options={"path": str(folder)}, trusted=True)
    for label in ("First sync of a folder", "Sync of the unchanged folder"):
        seconds = timed(partial(advance, sync, math.inf))
        files = tenant.documents.count()
        yield [label, f"{files:,}", f"{files / seconds:,.0f}"]


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="and a fifth of that")
    parser.add_argument("--part", choices=["imports", "others"], help="run only this table")
    options = parser.parse_args()
    # Only the inputs are cached: each run imports into an empty database.
    with harness.site(postgres=options.postgres, FOLDER_ROOTS=["/"]) as home:
        folder = options.cache or home
        folder.mkdir(parents=True, exist_ok=True)
        writers = [("CSV", ".csv", write_csv), ("JSON Lines", ".jsonl", write_jsonl)]
        writers += [("XLSX", ".xlsx", write_xlsx)]
        wanted = [(*kind, rows) for kind in writers for rows in (options.rows // 5, options.rows)]
        inputs = []
        for label, suffix, write, rows in [
            *wanted,
            ("Folder", "", write_folder, options.rows // 5),
        ]:
            path = folder.resolve() / f"rows-{rows}{suffix}"
            if not path.exists():
                write(path, rows)
            inputs.append((label, path))
        real = [harness.SHARED_DATA / name for name in ("goodbooks.csv", "peps.jsonl.gz")]
        inputs += [(path.name, path) for path in real if path.exists()]
        print(harness.hardware())
        header = ["Input", "Rows", "Rows a second", "A CPU second", "The same again", "Peak memory"]
        if options.part != "others":
            harness.print_table(header, imports(inputs))
        if options.part != "imports":
            others = chain(exports(dict(inputs)["JSON Lines"]), syncs(dict(inputs)["Folder"]))
            harness.print_table(["Job", "Documents", "Documents a second"], others)


if __name__ == "__main__":
    main()
