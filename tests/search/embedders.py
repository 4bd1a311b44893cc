"""Embedders as a host would write them, and a server that speaks OpenAI's embeddings API."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

import numpy as np

from sluice.ingestion.embedding import Embedder
from sluice.ingestion.errors import ProcessingError

SYNONYMS = {"vacation": "leave", "parcel": "delivery", "automobile": "car"}


def word_vector(text, salt=""):
    vector = np.zeros(256, np.float32)
    for word in set(re.findall(r"\w{3,}", text.lower())):
        vector[crc32((salt + SYNONYMS.get(word, word)).encode()) % len(vector)] += 1
    return vector


class WordEmbedder(Embedder):
    """Counts words, and knows a few synonyms. Two salts give unrelated vectors of one size."""

    similarities = (0.0, 0.4)

    def __init__(self, salt=""):
        self.salt = salt
        self.name = f"words{salt}"
        self.down = False

    def embed(self, texts):
        if self.down:
            raise ProcessingError("It is down.", code="embedder_unavailable", permanent=False)
        return np.array([word_vector(text, self.salt) for text in texts])


def words(salt=""):
    return {"BACKEND": "tests.search.embedders.WordEmbedder", "OPTIONS": {"salt": salt}}


class EmbeddingServer(ThreadingHTTPServer):
    """Answers with `script` while that lasts: each entry is a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = []
        self.accepted = []
        self.keys = []
        self.most_characters = 10_000
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, inputs):
        if self.script:
            return self.script.pop(0)
        if max(map(len, inputs)) > self.most_characters:
            return 400, {}, {"error": {"message": "This model's maximum context length is 64."}}
        self.accepted += inputs
        data = [{"index": i, "embedding": word_vector(t).tolist()} for i, t in enumerate(inputs)]
        return 200, {}, {"data": data[::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.append(self.headers["Authorization"])
        status, headers, body = self.server.answer(request["input"])
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
