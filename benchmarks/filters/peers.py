"""OpenSearch and PostgreSQL, each asked directly for an exact count and 20 documents."""

from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import orjson
import psycopg

from benchmarks.filters.data import Asked, metadata

MAPPING = {
    "title": {"type": "wildcard"},  # the type that is made for substrings
    "year": {"type": "integer"},
    "price": {"type": "double"},
    "issued": {"type": "date"},
} | {key: {"type": "keyword"} for key in ("customer", "state", "tags", "path")}


class Http:
    """One kept connection, which is quicker than any client library."""

    def __init__(self, url: str, **headers: str) -> None:
        self.address = urlsplit(url).netloc
        self.connection = HTTPConnection(self.address)
        self.headers = {"Content-Type": "application/json"} | headers

    def send(self, method: str, path: str, body: Any = None) -> Any:
        sent = body if isinstance(body, bytes | None) else orjson.dumps(body)
        try:
            self.connection.request(method, path, sent, self.headers)
            response = self.connection.getresponse()
        except ConnectionError:  # the server has closed it while it idled
            self.connection.close()
            self.connection.request(method, path, sent, self.headers)
            response = self.connection.getresponse()
        return orjson.loads(response.read())


class OpenSearchPeer:
    def __init__(self, url: str, size: int) -> None:
        self.http, self.index = Http(url), f"/filters-{size}"
        self.http.send("GET", "/_cluster/health?wait_for_status=green&timeout=60s")
        if self.http.send("GET", f"{self.index}/_count").get("count") == size:
            return
        self.http.send("DELETE", self.index)
        settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
        self.http.send(
            "PUT", self.index, {"settings": settings, "mappings": {"properties": MAPPING}}
        )
        for batch in metadata(size):
            lines = b"".join(b'{"index":{}}\n%s\n' % orjson.dumps(each) for each in batch)
            assert not self.http.send("POST", f"{self.index}/_bulk", lines)["errors"]
        self.http.send("POST", f"{self.index}/_forcemerge?max_num_segments=1")
        self.http.send("POST", f"{self.index}/_refresh")

    def count(self, asked: Asked) -> int:
        query = {"bool": {"filter": asked.opensearch}}
        body = {"query": query, "size": 20, "track_total_hits": True}
        return int(self.http.send("POST", f"{self.index}/_search", body)["hits"]["total"]["value"])


class JsonbPeer:
    def __init__(self, url: str, size: int) -> None:
        self.db, self.table = psycopg.connect(url, autocommit=True), f"filters_{size}"
        self.db.execute("SET jit = off")  # compiling costs these queries more than it saves
        if self.db.execute("SELECT to_regclass(%s)", [self.table]).fetchall()[0][0]:
            return
        with self.db.transaction():
            self.db.execute(f"CREATE TABLE {self.table} (id serial PRIMARY KEY, m jsonb)")
            with self.db.cursor().copy(f"COPY {self.table} (m) FROM STDIN") as copy:
                for batch in metadata(size):
                    copy.write(b"".join(orjson.dumps(each) + b"\n" for each in batch))
            self.db.execute(f"CREATE INDEX ON {self.table} USING gin (m jsonb_path_ops)")
        self.db.execute(f"VACUUM ANALYZE {self.table}")

    def count(self, asked: Asked) -> int:
        # Any 20 will do, which spares it a sort.
        matching = f"FROM {self.table} WHERE {asked.sql}"
        rows = self.db.execute(f"SELECT (SELECT count(*) {matching}), id, m {matching} LIMIT 20")
        return int(next(iter(rows.fetchall()), [0])[0])
