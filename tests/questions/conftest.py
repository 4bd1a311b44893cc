import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class ScriptedModel(HTTPServer):
    """Answers with `replies` in turn: a filter, its text, an HTTP status or a whole body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = []
        self.requests = []
        self.keys = []

    def will_say(self, *groups):
        """Each group is a list of alternatives, and each of those is (key, op[, value])."""
        names = ("key", "op", "value")
        self.replies.append(
            {"and": [{"or": [dict(zip(names, c, strict=False)) for c in g]} for g in groups]}
        )

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.requests[0]["messages"])

    @property
    def fields(self):
        shown = json.loads(self.requests[0]["messages"][1]["content"])
        return {field["key"]: field for field in shown["fields"]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.keys.append(self.headers["Authorization"])
        self.server.requests.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        reply = self.server.replies.pop(0) if self.server.replies else {"and": []}
        status = 200
        if isinstance(reply, int):
            status, body = reply, b'{"error": {"message": "Wrong key sk-secret"}}'
        elif isinstance(reply, bytes):
            body = reply
        else:
            content = reply if isinstance(reply, str) else json.dumps(reply)
            message = {"role": "assistant", "content": content}
            body = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def model(sluice_settings):
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = {"model": "scripted", "base_url": server.url, "api_key": "sk-secret"}
        sluice_settings(FILTER_MODEL={"BACKEND": "openai", "OPTIONS": options})
        yield server
        server.shutdown()
