"""A sentence-embedding model that runs in this process."""

import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from sluice.ingestion.embedding.base import WITHOUT, Embedder, Floats, model_name, not_installed
from sluice.ingestion.errors import ProcessingError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# A download can take long to fail, and each search would wait for one.
RETRY_SECONDS = 30
LATIN = "A-Za-z\u00c0-\u024f\u1e00-\u1eff"
LATIN_LETTER = re.compile(f"[{LATIN}]")
READABLE = re.compile(f"[0-9{LATIN}]")
OTHER_LETTER = re.compile(rf"[^\W\d_{LATIN}]")


class OnnxEmbedder(Embedder):
    batch_size = 2

    def __init__(
        self,
        *,
        model: str | Path = DEFAULT_MODEL,
        file: str = "onnx/model_quantized.onnx",
        pooling: Literal["mean", "cls"] = "mean",
        max_tokens: int = 256,
        query_prefix: str = "",
        passage_prefix: str = "",
        threads: int = 1,
    ) -> None:
        if pooling not in ("mean", "cls") or max_tokens < 32:
            raise ValueError("pooling is 'mean' or 'cls', and max_tokens is 32 at least")
        self.model = str(model)
        self.file = file
        self.pooling = pooling
        self.max_tokens = max_tokens
        self.query_prefix = query_prefix
        self.passage_prefix = passage_prefix
        # With one thread there is no pool: workers don't fight for cores, and forking is safe.
        self.threads = threads
        self.name = model_name(self.model, file, pooling, max_tokens, passage_prefix)
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None
        self._failure: tuple[float, str] | None = None

    def embed(self, texts: Sequence[str]) -> Floats:
        import numpy as np

        # One at a time: a quantized model's vector would vary with the rest of its batch.
        return np.array([self._embed(self.passage_prefix, text) for text in texts], np.float32)

    def embed_query(self, text: str) -> Floats:
        return self._embed(self.query_prefix, text)

    def understands(self, query: str) -> bool:
        # To the default model, emoji and all text in another script look alike.
        other = "".join(OTHER_LETTER.findall(query)).encode()  # bytes weigh an ideograph
        letters = len(LATIN_LETTER.findall(query))
        return self.model != DEFAULT_MODEL or (
            len(other) <= letters and bool(READABLE.search(query))
        )

    def warm(self) -> None:
        self._load()

    def _embed(self, prefix: str, text: str) -> Floats:
        import numpy as np

        from sluice.ingestion.embedding.vectors import blend, windows

        tokenizer, session = self._load()
        whole = {"padding": None, "truncation": None, "encode_special_tokens": True}
        *opening, closing = tokenizer.encode(prefix, **whole).ids
        tokens = tokenizer.encode(text, add_special_tokens=False, **whole).ids
        vectors = []
        for window in windows(tokens, self.max_tokens - len(opening) - 1):
            ids = np.array([[*opening, *window, closing]], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states = session.run(None, {i.name: inputs[i.name] for i in session.get_inputs()})[0][0]
            vectors.append(states[0] if self.pooling == "cls" else states.mean(axis=0))
        return blend(vectors)

    def _load(self) -> tuple[Any, Any]:
        with self._loading:
            if self._loaded is None:
                try:
                    self._loaded = self._open()
                except ImportError as error:
                    raise not_installed(error, "onnx") from error
            return self._loaded

    def _open(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        vocabulary, weights = self._fetch("tokenizer.json"), self._fetch(self.file)
        try:
            return Tokenizer.from_file(vocabulary).compile(), onnxruntime.InferenceSession(
                weights, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a base class for its errors
            raise ProcessingError(
                f"The embedding model {self.model} could not be loaded: {error}. {WITHOUT}",
                code="embedder_misconfigured",
            ) from error

    def _fetch(self, file: str) -> str:
        if Path(self.model).is_dir():
            return str(Path(self.model, file))
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if self._failure is None or time.monotonic() > self._failure[0]:
            try:
                cached = try_to_load_from_cache(self.model, file)
                return cached if isinstance(cached, str) else hf_hub_download(self.model, file)
            except Exception as error:  # the hub's own, its HTTP client's and the disk's
                self._failure = (time.monotonic() + RETRY_SECONDS, type(error).__name__)
        raise ProcessingError(
            f"The embedding model {self.model} is not on this machine and could not be downloaded "
            f"from Hugging Face ({self._failure[1]}). Check the name and the network, or set the "
            f"embedder's 'model' option to a folder that holds it. {WITHOUT}",
            code="embedder_unavailable",
            permanent=False,
            retry_after=RETRY_SECONDS,
        )
