from abc import ABC, abstractmethod
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, TypeAlias

from sluice.ingestion.errors import ProcessingError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"

WITHOUT = (
    "To search by keyword only, set SLUICE['EMBEDDER'] to None "
    "(in the ready site, SLUICE_EMBEDDER=none)."
)


class Embedder(ABC):
    """A model. Making one must be cheap: load what it needs in `warm` or on first use."""

    # Stored with the vectors. When it changes, every document is embedded again.
    name: str
    # Passages for one call of `embed`. A worker gives way to other tenants only between calls.
    batch_size = 16
    # The cosine similarity of a question to an unrelated passage and to one that answers it.
    # Search measures them on sample sentences if they aren't given.
    similarities: tuple[float, float] | None = None

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Floats:
        """A row for each text. Raise `ProcessingError`, not `permanent` if it may work later."""

    def embed_query(self, text: str) -> Floats:
        vector: Floats = self.embed([text])[0]
        return vector

    def understands(self, query: str) -> bool:
        """If not, its cosines would be noise, and the search is by keyword."""
        return True

    def warm(self) -> None:  # noqa: B027 - optional
        """Get ready ahead of the first passage."""


def model_name(model: str, *variant: object) -> str:
    """A name that also changes with any option that changes the vectors."""
    return f"{model[-150:]}#{sha256(repr((model, *variant)).encode()).hexdigest()[:8]}"


def not_installed(error: ImportError, extra: str) -> ProcessingError:
    return ProcessingError(
        f"The embedder needs the package {error.name}. Install Sluice with its '{extra}' extra. "
        + WITHOUT,
        code="embedder_not_installed",
    )
