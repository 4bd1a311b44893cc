"""What ingestion asks about metadata. The metadata app answers, having called `install`."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from sluice.ingestion.models import Document, Source, Tenant
    from sluice.ingestion.scopes import Scope


class MetadataRules(Protocol):
    def validate(self, source: "Source", metadata: Mapping[str, Any]) -> None:
        """Raise `Invalid`, naming the key, for a reserved key or a broken declaration."""

    def patched(self, metadata: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
        """A copy with a merge patch applied, to every spelling of its keys."""

    def keywords(self, source: "Source", metadata: Mapping[str, Any]) -> object:
        """The values of the source's `keyword` fields, to be compared with `==`."""

    def matcher(self, tenant: "Tenant", scope: "Scope") -> Callable[["Document"], bool]:
        """Test documents, saved or not, against the scope's filter. `Invalid` if it is unfit."""

    def numbers(self, tenant: "Tenant", scope: "Scope") -> Collection[int]:
        """The `number` of every document inside the scope, from the index, in ascending order."""


_installed: list[str] = []


def install(path: str) -> None:
    """Name the rules by dotted path, so that a site's start doesn't pay for importing them."""
    _installed[:] = [path]


def rules() -> MetadataRules:
    if not _installed:
        raise ImproperlyConfigured("Add 'sluice.metadata' to INSTALLED_APPS.")
    found: MetadataRules = import_string(_installed[0])
    return found
