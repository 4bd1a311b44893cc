"""Users keep writing while workers and servers are killed. The choices are seeded."""

import os
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random
from threading import Event

import sluice
from sluice.ingestion.errors import Conflict
from sluice.ingestion.models import RUNNING, Attempt, Document, IndexingStatus, Passage
from sluice.ingestion.queue import broker, tidying
from tests.fixtures.processes import wait_until
from tests.queue.audit import audit
from tests.queue.embedders import long_text, scripted
from tests.queue.steps import new_source

LEASE_SECONDS = 2
# Bad luck alone must not fail a document.
SETTINGS = {
    "EMBEDDER": scripted(seconds=0.002),
    "LEASE_SECONDS": LEASE_SECONDS,
    "MAX_TRIES": 50,
    "BACKOFF_SECONDS": 0.01,
}
ROUNDS = 20


class Storm:
    def __init__(self, processes, redis_server, *, seed, tenants=20, documents=2000, env=None):
        self.processes, self.redis, self.env = processes, redis_server, env
        self.random, self.fate = Random(seed), Random(seed + 1)
        self.sources = [new_source(f"t{n}", weight=1 + n % 3) for n in range(tenants)]
        self.batch = documents // tenants // ROUNDS
        self.sent = {}  # (source, external id): the word and the passages of its latest content
        self.cancelled = set()
        self.words = defaultdict(list)  # of all the content that each has had
        self.numbers = count()
        self.workers = [self.worker() for _ in range(3)]
        self.blows = [self.kill, self.freeze, self.flush, self.kill, self.restart_redis]
        self.struck = 0

    def run(self):
        calm = Event()
        with ThreadPoolExecutor(1) as pool:
            striking = pool.submit(self.strike, calm)
            try:
                for round_ in range(ROUNDS):
                    for source in self.sources:
                        self.send(source, [f"{round_}-{n}" for n in range(self.batch)])
                    for _ in range(20):
                        self.meddle()
                    # So that the blows fall while there is work, however fast this machine is
                    wait_until(lambda n=round_: self.struck > n // 2 or striking.done())
            finally:
                calm.set()
            striking.result()
        unfinished = IndexingStatus.objects.filter(state__in=["waiting", *RUNNING])
        wait_until(lambda: not unfinished.exists(), 300)
        wait_until(lambda: not IndexingStatus.objects.exclude(lease_until=None).exists())

    # What users do

    def send(self, source, ids):
        items = []
        for id_ in ids:
            word, passages = (
                f"w{next(self.numbers)}x",
                self.random.choice([1, 1, 1, 1, 2, 3, 3, 40]),
            )
            text = long_text(passages, word)
            content = {"file": text.encode()} if self.random.random() < 0.1 else {"text": text}
            items.append(sluice.Item(name="a.md", external_id=id_, metadata={"w": word}, **content))
            self.sent[source, id_] = word, passages
            self.words[source, id_].append(word)
            self.cancelled.discard((source, id_))
        sluice.submit_many(source.tenant, source, items)

    def meddle(self):
        key = source, id_ = self.random.choice(list(self.sent)[-200:])
        document = Document.objects.get(source=source, external_id=id_)
        match self.random.choice(["replace", "replace", "cancel", "delete"]):
            case "replace":
                self.send(source, [id_])
            case "cancel":
                with suppress(Conflict):
                    sluice.cancel(source.tenant, document)
                    self.cancelled.add(key)
            case "delete":
                sluice.delete(source.tenant, document)
                del self.sent[key]

    # What goes wrong

    def worker(self):
        return self.processes.worker("--verbosity", 0, env=self.env)

    def strike(self, calm):
        while not calm.wait(self.fate.uniform(0.5, 2)):
            self.blows[self.struck % len(self.blows)]()
            self.struck += 1

    def kill(self):
        self.processes.kill(self.workers.pop(0))
        self.workers.append(self.worker())

    def freeze(self):
        frozen = self.workers[0].pid
        os.kill(frozen, signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1.5)
        os.kill(frozen, signal.SIGCONT)

    def flush(self):
        broker.rq_queue("sluice").connection.flushall()

    def restart_redis(self):
        redis = broker.rq_queue("sluice").connection
        # One that is still starting would exit, and be left to its supervisor.
        wait_until(lambda: len(redis.pubsub_channels("rq:pubsub:*")) == len(self.workers))
        self.redis.kill()
        time.sleep(self.fate.uniform(0, 2))
        self.redis.start()

    # What must hold afterwards

    def check(self):
        assert [worker.poll() for worker in self.workers] == [None] * 3
        tidying.tidy()
        documents = Document.objects.select_related("status", "source__tenant")
        found = {(each.source, each.external_id): each for each in documents}
        assert found.keys() == self.sent.keys()
        texts = {}
        for version, text in Passage.objects.exclude(vector=None).values_list("version", "text"):
            texts.setdefault(version, []).append(text)
        for key, (word, passages) in self.sent.items():
            document = found[key]
            assert document.status.state == ("cancelled" if key in self.cancelled else "completed")
            if key not in self.cancelled:
                assert [word in text for text in texts[document.published_id]] == [True] * passages
        completions = Counter(Attempt.objects.filter(outcome="completed").values_list("document"))
        assert all(completions[each.pk,] <= len(self.words[key]) for key, each in found.items())
        for source in self.sources:
            audit(source.tenant)
            self.check_index(source, {k[1]: each for k, each in found.items() if k[0] == source})

    def check_index(self, source, documents):
        tenant = source.tenant
        words = [self.sent[source, id_][0] for id_ in documents]
        assert sluice.filter_documents(tenant).count == len(documents)
        latest = {"key": "w", "op": "in", "value": words}
        assert sluice.filter_documents(tenant, latest).count == len(documents)
        for id_, document in documents.items():
            word, passages = self.sent[source, id_]
            hits = sluice.search(tenant, word, mode="keyword", limit=100).results
            expected = 0 if (source, id_) in self.cancelled else passages
            assert [hit.document.pk for hit in hits] == [document.pk] * expected
        gone = [
            word
            for key, words in self.words.items()
            if key[0] == source and (key not in self.cancelled or key not in self.sent)
            for word in (words[:-1] if key in self.sent else words)
        ]
        assert not sluice.search(tenant, " ".join(["nothing", *gone]), mode="keyword").results
