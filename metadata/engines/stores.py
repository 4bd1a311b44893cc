"""What an engine has to do. Following the feed is the same for all, in `following`.

A tenant's index is a *copy* with a name that is never used again. A copy holds its own progress,
so dropping one is safe at any moment: whoever still uses it gets `Gone`, and starts over.
"""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from pyroaring import AbstractBitMap, FrozenBitMap

from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Tenant
from sluice.metadata.feed import Kind, Position, Progress
from sluice.metadata.indexes.base import View, site_mark


class Gone(Unavailable):
    """The copy has been dropped or replaced."""

    code = "index_behind"

    def __init__(self) -> None:
        super().__init__("The index is being replaced. Try again shortly.", retry_after=1)


def unreachable(what: str) -> Unavailable:
    """Tenants read this, so it names no address and quotes nothing."""
    return Unavailable(f"The search engine {what}.", code="index_unavailable", retry_after=5)


@dataclass(frozen=True)
class Saved(Progress):
    version: str = ""  # of the readings and their layout
    # Somebody is paying what is owed. That only spares the others the same work; it is no lock.
    busy_until: float = 0

    @property
    def rank(self) -> int:
        """Grows as the copy gets further."""
        return (self.position.number + 1 << 31) - 1 - len(self.owed)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "position": list(self.position),
            "owed": base64.b64encode(self.owed.serialize()).decode(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        owed = FrozenBitMap.deserialize(base64.b64decode(saved["owed"]))
        return cls(**{**saved, "position": Position(*saved["position"]), "owed": owed})


class Store(ABC):
    kinds: Sequence[Kind] = ("documents",)

    def __init__(self, prefix: str | None) -> None:
        prefix = f"sluice_{site_mark()}" if prefix is None else prefix
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", prefix):
            raise ImproperlyConfigured(
                "The 'prefix' of SLUICE['INDEX'] takes small letters, digits and underscores."
            )
        self.prefix = prefix

    def name_of(self, uuid: UUID) -> str:
        return f"{self.prefix}_{uuid.hex}"

    def owners(self, copies: Collection[str]) -> set[UUID]:
        pattern = re.compile(rf"{self.prefix}_([0-9a-f]{{32}})_[0-9a-f]+")
        return {UUID(found[1]) for found in map(pattern.fullmatch, copies) if found}

    @abstractmethod
    def version(self, kind: Kind) -> str:
        """A copy that was saved under another one is replaced."""

    @abstractmethod
    def load(self, uuid: UUID, kind: Kind) -> tuple[str, Saved | None] | None:
        """The published copy, and how far it has got."""

    @abstractmethod
    def save(self, copy: str, kind: Kind, saved: Saved) -> None:
        """Keeps whichever has the higher rank."""

    @abstractmethod
    def write(
        self, copy: str, kind: Kind, tenant: Tenant, batches: Iterator[list[int]], stamp: int
    ) -> Iterator[list[int]]:
        """Reads each batch of documents from the database, and yields it once it is written.

        The rows are as new as feed number `stamp`, or newer. They never replace a higher stamp.
        """

    @abstractmethod
    def show(self, copy: str) -> None:
        """Makes all that is written visible to queries."""

    @abstractmethod
    def view(self, copy: str, without: AbstractBitMap) -> View:
        """Of all documents but these."""

    @abstractmethod
    def create(self, copy: str) -> None: ...

    @abstractmethod
    def publish(self, uuid: UUID, copy: str, instead_of: str | None) -> None:
        """Raises `Gone` if somebody has published another meanwhile."""

    @abstractmethod
    def remove(self, copy: str) -> None:
        """Does nothing if it is gone."""

    @abstractmethod
    def copies(self, start: str) -> Collection[str]:
        """Those whose name starts so, published or not."""

    @abstractmethod
    def check(self) -> None: ...
