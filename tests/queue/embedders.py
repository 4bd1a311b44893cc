"""An embedder whose faults and speed a test decides."""

import os
import signal
import time
from zlib import crc32

import numpy as np

from sluice.ingestion.embedding import Embedder

KILLS_THE_WORKER = "kill-the-worker"


class Scripted(Embedder):
    def __init__(self, name="scripted", batch_size=4, seconds=0):
        self.name, self.batch_size, self.seconds = name, batch_size, seconds
        self.embedded = []
        self.before = lambda texts: None

    def embed(self, texts):
        self.before(texts)
        if any(KILLS_THE_WORKER in text for text in texts):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(self.seconds * len(texts))
        self.embedded += texts
        return np.array([np.random.default_rng(crc32(t.encode())).normal(size=16) for t in texts])


def scripted(**options):
    """The `EMBEDDER` setting for it."""
    return {"BACKEND": "tests.queue.embedders.Scripted", "OPTIONS": options}


def long_text(passages, word="alpha"):
    return "\n\n".join(f"# Part {n}\n\nThe {word} text of part {n}." for n in range(passages))
