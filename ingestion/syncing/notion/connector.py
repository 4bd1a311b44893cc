"""Lists Notion's pages and rows. The cursor is a stack of requests that are yet to be made."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.views.decorators.debug import sensitive_variables

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.cells import as_prose
from sluice.ingestion.syncing.connectors import Connector, Listed, Listing
from sluice.ingestion.syncing.notion.content import markdown_of
from sluice.ingestion.syncing.notion.properties import cut_properties, metadata_of, title_of
from sluice.ingestion.syncing.notion.service import Refused, Service

# `last_edited_time` is good to the minute, and clocks differ. Until then, content is compared.
SETTLE = timedelta(minutes=3)
MAX_CHOSEN = 1000
ID = re.compile(r"(?:[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$")
OLDEST_FIRST = [{"timestamp": "created_time", "direction": "ascending"}]

Task = dict[str, Any]


@dataclass
class Part:
    """What one task found."""

    pages: list[dict[str, Any]] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    gap: str = ""


class Notion(Connector):
    option_names = ("pages", "data_sources")

    @sensitive_variables()
    def check(self, *, trusted: bool) -> Mapping[str, Any]:
        if not re.fullmatch(r"[!-~]{8,}", self.secret):
            raise Invalid("Give the token of a Notion integration.", path="secret")
        return {name: _ids(self.options.get(name, []), name) for name in self.option_names}

    @cached_property
    def service(self) -> Service:
        return Service(self.secret)

    def close(self) -> None:
        if "service" in vars(self):
            self.service.close()

    def listing(self, cursor: Any) -> Listing:
        *later, task = cursor or self._chosen() or [{"do": "search"}]
        try:
            part: Part = getattr(self, f"_{task['do']}")(task)
        except Refused as error:
            if "id" not in task:
                raise
            # What is found inside a page may well not be shared.
            expected = error.missing and not task.get("chosen")
            part = Part(gap="" if expected else f"{task['id']} can't be read. {error.message}")
        items = []
        for page in part.pages:
            if page["object"] != "page" or _is_trashed(page):
                continue
            if task["do"] != "page" and ("properties" not in page or cut_properties(page)):
                part.tasks.append({"do": "page", "id": page["id"]})
            else:
                items.append(_listed(page))
        return Listing(items=items, cursor=[*later, *part.tasks] or None, gap=part.gap)

    def _chosen(self) -> list[Task]:
        tables = [{"do": "database", "id": id} for id in self.options["data_sources"]]
        pages = [{"do": "page", "id": id, "deep": True} for id in self.options["pages"]]
        return [task | {"chosen": True} for task in reversed([*pages, *tables])]

    def _search(self, task: Task) -> Part:
        """Everything shared. Rows also come from their data sources, where nothing lags."""
        answer = self.service.post("search", start_cursor=task.get("at"), page_size=100)
        tables = [found for found in answer["results"] if found["object"] == "data_source"]
        rows = [{"do": "rows", "id": table["id"]} for table in tables if not _is_trashed(table)]
        gap = "Notion's search stops at 10,000 results. Choose pages and data sources."
        return Part(answer["results"], _more(task, answer) + rows, gap if _is_cut(answer) else "")

    def _page(self, task: Task) -> Part:
        page = self.service.get(f"pages/{task['id']}")
        if _is_trashed(page):
            return Part()
        for held in cut_properties(page):
            held[held["type"]] = self._whole_property(page["id"], held)
        return Part([page], [{"do": "blocks", "id": page["id"]}] if task.get("deep") else [])

    def _whole_property(self, page_id: str, held: Mapping[str, Any]) -> list[Any]:
        members: list[Any] = []
        answer: dict[str, Any] = {"has_more": True, "next_cursor": None}
        while answer["has_more"]:
            path = f"pages/{page_id}/properties/{held['id']}"
            answer = self.service.get(path, start_cursor=answer["next_cursor"])
            members += [item[held["type"]] for item in answer["results"]]
        return members

    def _blocks(self, task: Task) -> Part:
        """The pages and databases inside a page, however deep in columns and toggles."""
        path = f"blocks/{task['id']}/children"
        answer = self.service.get(path, start_cursor=task.get("at"), page_size=100)
        tasks = _more(task, answer)
        for block in reversed(answer["results"]):
            if block["type"] == "child_page":
                tasks.append({"do": "page", "id": block["id"], "deep": True})
            elif block["type"] == "child_database":
                tasks.append({"do": "database", "id": block["id"]})
            elif block["has_children"] and not _is_opaque(block):
                tasks.append({"do": "blocks", "id": block["id"]})
        return Part(tasks=tasks)

    def _database(self, task: Task) -> Part:
        try:
            database = self.service.get(f"databases/{task['id']}")
        except Refused as error:
            if not (error.missing or error.mistaken):
                raise
            # What a user gives may be a data source's id. In a page, it is a linked view.
            return Part(tasks=[task | {"do": "rows"}] if task.get("chosen") else [])
        tables = [] if _is_trashed(database) else database["data_sources"]
        return Part(tasks=[task | {"do": "rows", "id": table["id"]} for table in tables])

    def _rows(self, task: Task) -> Part:
        """A query stops at 10,000 rows, so another starts from the last one's time of creation."""
        since = task.get("since")
        answer = self.service.post(
            f"data_sources/{task['id']}/query",
            sorts=OLDEST_FIRST,
            filter=since and {"timestamp": "created_time", "created_time": {"on_or_after": since}},
            start_cursor=task.get("at"),
            page_size=100,
        )
        part = Part(answer["results"], _more(task, answer))
        if _is_cut(answer):
            last = part.pages[-1].get("created_time", since) if part.pages else since
            if last == since:
                part.gap = f"Notion lists only a part of the data source {task['id']}."
            else:
                part.tasks.append(task | {"since": last, "at": None})
        return part

    def fetch(self, listed: Listed) -> str:
        """A row is often nothing but its properties, so they are part of its text."""
        shown = {
            name: value
            for name, value in (listed.metadata or {}).items()
            if value != listed.name and not name.startswith("notion_")
        }
        body = markdown_of(self.service, listed.external_id)
        return "\n\n".join(filter(None, [f"# {listed.name}", as_prose(shown), body]))

    def is_gone(self, listed: Listed) -> bool:
        if self._chosen():
            return True
        # Search may miss pages that are there.
        try:
            return _is_trashed(self.service.get(f"pages/{listed.external_id}"))
        except Refused as error:
            return error.missing


def _ids(given: object, name: str) -> list[str]:
    if not isinstance(given, list | tuple) or len(given) > MAX_CHOSEN:
        raise Invalid(f"Give a list of up to {MAX_CHOSEN:,} ids or links.", path=f"options.{name}")
    ids: dict[str, None] = {}
    for link in given:
        path = re.split("[?#]", str(link).strip().lower())[0].rstrip("/")
        if not (found := ID.search(path[-36:])):
            message = f"{str(link)[:100]!r} is not a Notion id or link."
            raise Invalid(message, path=f"options.{name}")
        ids[str(UUID(found[0]))] = None
    return list(ids)


def _more(task: Task, answer: Mapping[str, Any]) -> list[Task]:
    return [task | {"at": answer["next_cursor"]}] if answer["has_more"] else []


def _is_cut(answer: Mapping[str, Any]) -> bool:
    status = answer.get("request_status") or {}
    return not answer["has_more"] and status.get("type") == "incomplete"


def _is_trashed(found: Mapping[str, Any]) -> bool:
    return bool(found.get("in_trash") or found.get("archived"))


def _is_opaque(block: Mapping[str, Any]) -> bool:
    """Its children can't be listed, or live elsewhere and may lead back here."""
    return block["type"] == "unsupported" or bool(block.get("synced_block", {}).get("synced_from"))


def _listed(page: Mapping[str, Any]) -> Listed:
    edited = page["last_edited_time"]
    metadata = metadata_of(page) | {
        "notion_url": page["url"],
        "notion_created": page["created_time"],
        "notion_edited": edited,
    }
    # A formula's or a rollup's value changes without an edit.
    stamp = sha256(json.dumps(metadata, sort_keys=True).encode()).hexdigest()
    settled = datetime.now(UTC) - datetime.fromisoformat(edited) > SETTLE
    return Listed(
        external_id=page["id"],
        name=title_of(page)[:1000],
        stamp=stamp if settled else "",
        metadata=metadata,
    )
