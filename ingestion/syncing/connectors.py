"""What a sync asks of a folder or a service."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.files.base import ContentFile
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Tenant

BUILT_IN = {
    "folder": "sluice.ingestion.syncing.folder.Folder",
    "notion": "sluice.ingestion.syncing.notion.Notion",
}


@dataclass(frozen=True, kw_only=True)
class Listed:
    external_id: str
    name: str
    # Differs whenever name, metadata or content do. If blank, the content is fetched and compared.
    stamp: str = ""
    metadata: dict[str, Any] | None = None  # None leaves the document's alone
    locator: Any = None  # JSON for the connector's own use
    fault: str = ""  # why it can't be synced; its document stays as it is


@dataclass(frozen=True, kw_only=True)
class Listing:
    items: Sequence[Listed] = ()
    cursor: Any = None  # JSON that leads to the next part; None after the last
    gap: str = ""  # why items may be missing, so that this run must delete nothing


class Connector(ABC):
    """Made anew for each slice of a run, so all that it must remember is in the cursor.

    Its methods raise `ProcessingError`. One that isn't `permanent` is tried again later.
    """

    option_names: Sequence[str] = ()

    def __init__(self, tenant: Tenant, options: Mapping[str, Any], secret: str) -> None:
        self.tenant, self.options, self.secret = tenant, options, secret

    def check(self, *, trusted: bool) -> Mapping[str, Any]:
        """The options to store, or `Invalid`. A `trusted` caller runs the site."""
        return self.options

    @abstractmethod
    def listing(self, cursor: Any) -> Listing:
        """One part, of about a request's worth. The first cursor is None."""

    @abstractmethod
    def fetch(self, listed: Listed) -> "str | ContentFile[bytes]":
        """The whole content, as Markdown or as a named file."""

    def is_gone(self, listed: Listed) -> bool:
        """Asked before deleting the document of an item that a listing without gaps left out."""
        return True

    def close(self) -> None:  # noqa: B027 - most have nothing to close
        pass


def connector_kinds() -> list[str]:
    return list({**BUILT_IN, **conf().CONNECTORS})


def connector_class(kind: str) -> type[Connector]:
    if kind not in connector_kinds():
        raise Invalid(f"The kind must be one of {', '.join(connector_kinds())}.", path="kind")
    try:
        found: type[Connector] = import_string({**BUILT_IN, **conf().CONNECTORS}[kind])
    except ModuleNotFoundError as error:
        if kind in conf().CONNECTORS:
            raise
        raise Invalid(
            f"This site lacks {error.name}. Install django-sluice[{kind}].", path="kind"
        ) from None
    return found
