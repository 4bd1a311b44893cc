"""Search over a tenant's published passages."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sluice.metadata.search.searching import search as search
else:

    def __getattr__(name: str) -> Any:
        """On first use, since a process that only writes needs none of it."""
        if name != "search":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sluice.metadata.search.searching import search

        return search
