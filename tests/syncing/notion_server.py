"""A local stand-in for Notion's API, version 2025-09-03, written from its documentation."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

TOKEN = "ntn_0123456789secret"
LONG_AGO = "2024-03-01T09:00:00.000Z"


class Refusal(Exception):
    def __init__(self, status, code, message="No.", headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"object": "error", "status": status, "code": code, "message": message}


def rich(text):
    return [{"type": "text", "plain_text": text}]


class Workspace:
    def __init__(self):
        self.pages, self.markdown, self.children = {}, {}, {}
        self.databases, self.rows = {}, {}
        self.unindexed = set()  # pages that search misses
        self.page_size, self.query_limit = 100, 10_000
        self.faults = []  # [pattern of paths, Refusal or None to cut the answer, times]
        self.requests = []

    def page(self, title, markdown="", *, parent=None, table=None, created=LONG_AGO, **properties):
        id = str(uuid4())
        properties = {"Name": {"type": "title", "title": rich(title)}, **properties}
        self.pages[id] = {
            "object": "page",
            "id": id,
            "created_time": created,
            "last_edited_time": LONG_AGO,
            "in_trash": False,
            "url": f"https://www.notion.so/{id.replace('-', '')}",
            "properties": {
                name: {"id": f"p{at}", **held} for at, (name, held) in enumerate(properties.items())
            },
        }
        self.markdown[id] = markdown
        self.block("child_page", parent, id)
        if table:
            self.rows[table].append(id)
        return id

    def block(self, kind, parent, id=None):
        id = id or str(uuid4())
        self.children[id] = []
        if parent:
            self.children[parent].append({"id": id, "type": kind, "has_children": True})
        return id

    def database(self, parent=None):
        """Gives its id, and that of its one data source."""
        id, table = self.block("child_database", parent), str(uuid4())
        self.databases[id] = {"object": "database", "id": id, "data_sources": [{"id": table}]}
        self.rows[table] = []
        return id, table

    def edit(self, id, markdown, at="2024-03-02T09:00:00.000Z"):
        self.markdown[id] = markdown
        self.pages[id]["last_edited_time"] = at

    def fail(self, pattern, refusal, times=1):
        self.faults.append([pattern, refusal, times])

    def fetches(self):
        return [path for path in self.requests if path.endswith("/markdown")]

    def answer(self, method, path, asked):
        match method, path.split("/"):
            case "POST", ["search"]:
                tables = [{"object": "data_source", "id": id} for id in self.rows]
                pages = self._live(id for id in self.pages if id not in self.unindexed)
                return self._list(pages + tables, asked, self.query_limit)
            case "POST", ["data_sources", id, "query"]:
                since = asked.get("filter", {}).get("created_time", {}).get("on_or_after", "")
                rows = [r for r in self._live(_find(self.rows, id)) if r["created_time"] >= since]
                if asked.get("sorts"):
                    rows.sort(key=lambda row: row["created_time"])
                return self._list(rows, asked, self.query_limit)
            case "GET", ["databases", id]:
                return _find(self.databases, id)
            case "GET", ["pages", id]:
                return _abridged(_find(self.pages, id))
            case "GET", ["pages", id, "properties", key]:
                [held] = [p for p in self.pages[id]["properties"].values() if p["id"] == key]
                return self._list([{held["type"]: one} for one in held[held["type"]]], asked)
            case "GET", ["pages", id, "markdown"]:
                markdown = _find(self.markdown, id)
                unknown = re.findall(r'<unknown url="[^"]*#(\w+)" alt="paragraph"', markdown)
                return {
                    "object": "page_markdown",
                    "id": id,
                    "markdown": markdown,
                    "truncated": bool(unknown),
                    "unknown_block_ids": unknown[:100],
                }
            case "GET", ["blocks", id]:
                _find(self.markdown, id)
                return {"object": "block", "id": id}
            case "GET", ["blocks", id, "children"]:
                return self._list(_find(self.children, id), asked)
        raise Refusal(400, "invalid_request_url")

    def _live(self, ids):
        pages = [self.pages[id] for id in ids if id in self.pages]
        return [_abridged(page) for page in pages if not page["in_trash"]]

    def _list(self, results, asked, limit=10**9):
        start = int(asked.get("start_cursor", 0))
        end = min(start + self.page_size, limit)
        more = end < min(len(results), limit)
        cut = len(results) > limit and not more
        return {
            "object": "list",
            "results": results[start:end],
            "has_more": more,
            "next_cursor": str(end) if more else None,
            "request_status": {"type": "incomplete" if cut else "complete"},
        }


def _find(objects, id):
    for key, found in objects.items():
        if key.replace("-", "") == id.replace("-", ""):
            return found
    raise Refusal(404, "object_not_found", f"Could not find {id}. Share it with the integration.")


def _abridged(page):
    properties = {
        name: held | {"relation": held["relation"][:25], "has_more": len(held["relation"]) > 25}
        if held["type"] == "relation"
        else held
        for name, held in page["properties"].items()
    }
    return page | {"properties": properties}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        workspace, address = self.server.workspace, urlsplit(self.path)
        path = address.path.removeprefix("/v1/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        workspace.requests.append(path)
        try:
            if (given := self.headers["Authorization"]) != f"Bearer {TOKEN}":
                raise Refusal(401, "unauthorized", f"{given} is invalid.")
            if self.headers["Notion-Version"] != "2025-09-03":
                raise Refusal(400, "missing_version")
            asked = json.loads(body) if body else dict(parse_qsl(address.query))
            for fault in workspace.faults:
                if fault[2] and re.search(fault[0], path):
                    fault[2] -= 1
                    if fault[1] is None:
                        return self.reply(200, workspace.answer(self.command, path, asked), cut=9)
                    raise fault[1]
            return self.reply(200, workspace.answer(self.command, path, asked))
        except Refusal as refusal:
            return self.reply(refusal.status, refusal.body, refusal.headers)

    do_POST = do_GET

    def reply(self, status, body, headers=None, cut=0):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: len(content) - cut])

    def log_message(self, *arguments):
        pass


def serve(workspace):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.workspace = workspace
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server
