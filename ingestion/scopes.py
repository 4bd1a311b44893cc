"""A scope confines a caller to part of a tenant's documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sluice.ingestion.errors import Forbidden, Invalid
from sluice.ingestion.rules import rules

if TYPE_CHECKING:
    from sluice.ingestion.models import Document, Source, Tenant


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Source codes and a fixed filter. `None` sets no limit; an empty list allows no source."""

    sources: Sequence[str] | None = None
    filter: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.sources is not None and not (
            isinstance(self.sources, list | tuple)
            and all(isinstance(code, str) for code in self.sources)
        ):
            raise Invalid("A scope's sources are a list of source codes.", path="scope.sources")

    def allows(self, source: "Source") -> bool:
        return self.sources is None or source.code in self.sources


def matcher(tenant: "Tenant", scope: Scope | None) -> Callable[["Document"], bool]:
    """A test of whether a document, with its `source` loaded, lies inside the scope."""
    if scope is None:
        return lambda document: True
    if scope.filter is None:
        return lambda document: scope.allows(document.source)
    matches = rules().matcher(tenant, scope)
    return lambda document: scope.allows(document.source) and matches(document)


def require(inside: Callable[["Document"], bool], document: "Document") -> None:
    if not inside(document):
        raise Forbidden("The document would lie outside your scope.", code="outside_scope")
