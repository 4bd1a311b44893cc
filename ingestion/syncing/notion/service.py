"""Calls Notion, and turns its faults into Sluice's."""

import logging
import ssl
from functools import cache
from typing import Any

import httpx
from notion_client import Client
from notion_client.errors import HTTPResponseError, RequestTimeoutError

from sluice.ingestion.errors import ProcessingError

# Not an option of a source: a tenant must not choose where the workers connect.
ADDRESS = "https://api.notion.com"
VERSION = "2025-09-03"
TIMEOUT_SECONDS = 60

logger = logging.getLogger("sluice.notion")


class Refused(ProcessingError):
    """Notion won't give this object: it is gone, isn't shared, or is of another type."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message, code="notion_refused")
        # By Notion's own code, since a proxy's 404 says nothing about a page
        self.missing = cause == "object_not_found"
        self.mistaken = cause == "validation_error"


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Service:
    def __init__(self, token: str) -> None:
        # The client's own retries would hold a worker, and cut `Retry-After` to a minute.
        self.client = Client(
            client=httpx.Client(verify=_certificates()),
            auth=token,
            base_url=ADDRESS,
            notion_version=VERSION,
            timeout_ms=TIMEOUT_SECONDS * 1000,
            logger=logger,
            log_level=logging.ERROR,
            retry=False,
        )

    def close(self) -> None:
        self.client.close()

    def get(self, path: str, **query: Any) -> dict[str, Any]:
        return self._call(path, "GET", query=_given(query))

    def post(self, path: str, **body: Any) -> dict[str, Any]:
        return self._call(path, "POST", body=_given(body))

    def _call(self, path: str, method: str, **parts: Any) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = self.client.request(path, method, **parts)
        except HTTPResponseError as error:
            raise _explained(error) from None
        except (RequestTimeoutError, httpx.HTTPError, ValueError) as error:
            raise ProcessingError(
                f"Notion gave no whole answer ({type(error).__name__}).",
                code="notion_unavailable",
                permanent=False,
            ) from None
        return answer


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _explained(error: HTTPResponseError) -> ProcessingError:
    if error.status == 401:
        return ProcessingError("Notion rejects the token. Set a new one.", code="notion_token")
    if error.status in (408, 409, 429) or error.status >= 500:
        seconds = error.headers.get("Retry-After", "")
        return ProcessingError(
            f"Notion is busy or down (status {error.status}).",
            code="notion_unavailable",
            permanent=False,
            retry_after=int(seconds) if seconds.isdecimal() else None,
        )
    return Refused(f"Notion says: {error}", error.code)
