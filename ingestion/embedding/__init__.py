"""Text to vectors. Importing this loads no model, and not even NumPy."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf
from sluice.ingestion.embedding.base import Embedder

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from sluice.ingestion.embedding.base import Floats

__all__ = ["Embedder", "get_embedder", "pack", "passage_input", "unpack"]

BACKENDS = {
    "onnx": "sluice.ingestion.embedding.onnx.OnnxEmbedder",
    "openai": "sluice.ingestion.embedding.openai.OpenAIEmbedder",
}
STORED_AS = "<f2"
MAX_NAME = 200
MAX_CONTEXT = 300
EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")


@cache
def get_embedder() -> Embedder | None:
    setting = conf().EMBEDDER
    if setting is None:
        return None
    try:
        backend = import_string(BACKENDS.get(setting["BACKEND"], setting["BACKEND"]))
        embedder: Embedder = backend(**setting.get("OPTIONS", {}))
        if not isinstance(embedder, Embedder) or not 0 < len(embedder.name) <= MAX_NAME:
            raise TypeError(f"expected an Embedder with a name of 1 to {MAX_NAME} characters")
    except (AttributeError, ImportError, KeyError, TypeError, ValueError) as error:
        raise ImproperlyConfigured(
            "SLUICE['EMBEDDER'] must be None or {'BACKEND': 'onnx', 'openai' or the dotted path of "
            f"an Embedder, 'OPTIONS': its arguments}}: {error}"
        ) from error
    return embedder


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "SLUICE":
        get_embedder.cache_clear()


def passage_input(name: str, headings: Sequence[str], text: str) -> str:
    """A passage under its document's name and its headings, which often say what it is about."""
    opening = text[:MAX_CONTEXT]
    titles = dict.fromkeys([EXTENSION.sub("", name).replace("_", " "), *headings])
    context = "\n".join(title for title in titles if title not in opening.split("\n"))
    return f"{context[:MAX_CONTEXT]}\n{text}" if context else text


def pack(vector: "ArrayLike") -> bytes:
    """The format of `Passage.vector`: length 1, in half precision."""
    from sluice.ingestion.embedding.vectors import unit

    return unit(vector).astype(STORED_AS).tobytes()


def unpack(packed: bytes | memoryview) -> "Floats":
    import numpy as np

    return np.frombuffer(packed, STORED_AS).astype(np.float32)
