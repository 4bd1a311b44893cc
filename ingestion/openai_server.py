"""A server that speaks OpenAI's API, for embeddings or for chat."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from openai import OpenAI


class OpenAIServer:
    def __init__(self, base_url: str | None, api_key: str | None, timeout: float) -> None:
        self._base_url, self._api_key, self._timeout = base_url, api_key, timeout
        self._clients: dict[int, OpenAI] = {}

    def client(self) -> "OpenAI":
        """Raises `ImportError` without the extra."""
        # A forked child must not share its parent's connections.
        if os.getpid() not in self._clients:
            from openai import OpenAI

            # OpenAI's key is for OpenAI alone.
            own_key = None if self._base_url else os.environ.get("OPENAI_API_KEY")
            self._clients[os.getpid()] = OpenAI(
                base_url=self._base_url,
                # The client insists on a key, which local servers ignore.
                api_key=self._api_key or own_key or "none",
                timeout=self._timeout,
                max_retries=0,  # a retry would hold a worker, or somebody's search
            )
        return self._clients[os.getpid()]
