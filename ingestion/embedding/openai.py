"""Any server that speaks OpenAI's embeddings API."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from sluice.ingestion.embedding.base import Embedder, Floats, model_name, not_installed
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.openai_server import OpenAIServer

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

# Servers differ in the status that they give this, from 400 to 500.
TOO_LONG = re.compile(
    r"too (long|large)|context (length|size)|maximum.{0,40}(length|tokens)|less than \d+ tokens",
    re.IGNORECASE,
)
SMALLEST_WINDOW = 64


class TooLong(Exception):
    pass


class OpenAIEmbedder(Embedder):
    def __init__(
        self,
        *,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        dimensions: int | None = None,
        batch_size: int = 32,
        max_characters: int = 2000,
        query_prefix: str = "",
        passage_prefix: str = "",
        timeout: float = 30,
    ) -> None:
        self.model = model
        self.dimensions = dimensions
        self.batch_size = batch_size
        self.max_characters = max_characters
        self.query_prefix = query_prefix
        self.passage_prefix = passage_prefix
        self.name = model_name(model, dimensions, passage_prefix)
        self._server = OpenAIServer(base_url, api_key, timeout)

    def embed(self, texts: Sequence[str]) -> Floats:
        return self._embed(self.passage_prefix, texts, self.max_characters)

    def embed_query(self, text: str) -> Floats:
        vector: Floats = self._embed(self.query_prefix, [text], self.max_characters)[0]
        return vector

    def warm(self) -> None:
        self._client()

    def _embed(self, prefix: str, texts: Sequence[str], most: int) -> Floats:
        import numpy as np

        from sluice.ingestion.embedding.vectors import blend, windows

        split = [windows(text, most) for text in texts]
        inputs = [prefix + window for pieces in split for window in pieces]
        vectors: list[Floats] = []
        try:
            for start in range(0, len(inputs), self.batch_size):
                vectors.extend(self._request(inputs[start : start + self.batch_size]))
        except TooLong as error:
            longest = max(len(window) for pieces in split for window in pieces)
            if longest <= SMALLEST_WINDOW:
                raise ProcessingError(
                    "The embedding server refuses even short text as too long. "
                    "Lower the embedder's 'batch_size' option.",
                    code="embedder_refused",
                ) from error
            return self._embed(prefix, texts, (longest + 1) // 2)
        rest = iter(vectors)
        return np.array([blend(list(islice(rest, len(pieces)))) for pieces in split], np.float32)

    def _request(self, inputs: list[str]) -> Floats:
        client = self._client()
        import numpy as np
        import openai

        options: dict[str, Any] = {"dimensions": self.dimensions} if self.dimensions else {}
        try:
            reply = client.embeddings.create(model=self.model, input=inputs, **options)
            by_index = {item.index: item.embedding for item in reply.data}
            vectors = np.array([by_index[i] for i in range(len(inputs))], np.float32)
            if vectors.ndim != 2 or not vectors.size:
                raise ValueError
        except openai.APIStatusError as error:
            raise _refusal(error) from error
        except openai.APIConnectionError as error:
            raise _unavailable("could not be reached, or took too long") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise _unavailable("did not answer with a vector for each text") from error
        return vectors

    def _client(self) -> "OpenAI":
        try:
            return self._server.client()
        except ImportError as error:
            raise not_installed(error, "openai") from error


def _unavailable(what: str, retry_after: float | None = None) -> ProcessingError:
    return ProcessingError(
        f"The embedding server {what}.",
        code="embedder_unavailable",
        permanent=False,
        retry_after=retry_after,
    )


def _refusal(error: "APIStatusError") -> Exception:
    """Tenants read these messages, so none quotes the server, which may quote the site's key."""
    status = error.status_code
    if status == 413 or (status != 429 and TOO_LONG.search(error.message)):
        return TooLong()
    if status in (408, 409, 429) or status >= 500:
        wait = error.response.headers.get("Retry-After", "")
        seconds = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None
        return _unavailable(f"answered with status {status}", seconds)
    return ProcessingError(
        f"The embedding server refused the request with status {status}. "
        "Check the model, base_url and api_key in SLUICE['EMBEDDER'].",
        code="embedder_refused",
    )
