"""The two vendors' clients behind one call. All that differs between them is here."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

Json = dict[str, Any]
TIMEOUT_SECONDS = 30


class Refusal(Exception):
    """The engine answered with an error, or with `status` 0 did not answer."""

    def __init__(self, status: int, error: object) -> None:
        super().__init__(f"{status} {error}")
        self.status = status
        self.kind = error.get("type") if isinstance(error, dict) else None


class Client(ABC):
    name: str

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        self._by_process: dict[int, Any] = {}

    def request(
        self, method: str, path: str, body: Json | bytes | None = None, **params: Any
    ) -> Json:
        """Bytes are JSON Lines."""
        # A forked child must not share its parent's connections.
        if os.getpid() not in self._by_process:
            try:
                self._by_process[os.getpid()] = self._connect()
            except ImportError as error:
                raise ImproperlyConfigured(
                    f"SLUICE['INDEX'] needs the '{self.name.lower()}' extra of django-sluice."
                ) from error
        media_type = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        return self._send(
            self._by_process[os.getpid()],
            method,
            path,
            params=params,
            headers={"accept": "application/json", "content-type": media_type},
            body=orjson.dumps(body) if isinstance(body, dict) else body,
        )

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _send(self, client: Any, method: str, path: str, **request: Any) -> Json: ...


class ElasticsearchClient(Client):
    name = "Elasticsearch"

    def __init__(self, options: Mapping[str, Any], connection: str | None) -> None:
        shared = getattr(settings, "ELASTICSEARCH_DSL", {}).get(connection, {})
        super().__init__({**shared, **options})
        if not self.options.keys() & {"hosts", "cloud_id"}:
            raise ImproperlyConfigured(
                f"Give SLUICE['INDEX'] the option 'url', or set ELASTICSEARCH_DSL[{connection!r}]."
            )

    def _connect(self) -> Any:
        from elasticsearch import Elasticsearch

        options: Json = {"request_timeout": TIMEOUT_SECONDS, **self.options}
        return Elasticsearch(**options)

    def _send(self, client: Any, method: str, path: str, **request: Any) -> Json:
        from elasticsearch import ApiError, TransportError

        try:
            reply: Json = client.perform_request(method, path, **request).body
        except ApiError as error:
            raise Refusal(error.meta.status, _cause(error.body)) from error
        except TransportError as error:
            raise Refusal(0, error) from error
        return reply


class OpenSearchClient(Client):
    name = "OpenSearch"

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        if "hosts" not in options:
            raise ImproperlyConfigured("Give SLUICE['INDEX'] the option 'url'.")

    def _connect(self) -> Any:
        from opensearchpy import OpenSearch

        options: Json = {"timeout": TIMEOUT_SECONDS, "pool_maxsize": 10, **self.options}
        return OpenSearch(**options)

    def _send(self, client: Any, method: str, path: str, **request: Any) -> Json:
        from opensearchpy import OpenSearchException, TransportError

        try:
            reply: Json = client.transport.perform_request(method, path, **request)
        except OpenSearchException as error:
            if isinstance(error, TransportError) and isinstance(error.status_code, int):
                raise Refusal(error.status_code, _cause(error.info)) from error
            raise Refusal(0, error) from error
        return reply


def _cause(body: object) -> object:
    return body.get("error", body) if isinstance(body, dict) else body
