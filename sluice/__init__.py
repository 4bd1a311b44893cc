"""Multi-tenant document ingestion and search for Django.

Names are imported on first use, since Django loads this package before its models are ready.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sluice.ingestion.documents import delete as delete
    from sluice.ingestion.documents import get_document as get_document
    from sluice.ingestion.documents import update as update
    from sluice.ingestion.documents import update_metadata as update_metadata
    from sluice.ingestion.errors import SluiceError as SluiceError
    from sluice.ingestion.items import Item as Item
    from sluice.ingestion.queue.actions import cancel as cancel
    from sluice.ingestion.queue.actions import pause as pause
    from sluice.ingestion.queue.actions import reindex as reindex
    from sluice.ingestion.queue.actions import resume as resume
    from sluice.ingestion.queue.actions import retry as retry
    from sluice.ingestion.scopes import Scope as Scope
    from sluice.ingestion.signals import document_completed as document_completed
    from sluice.ingestion.signals import document_failed as document_failed
    from sluice.ingestion.sources import create_source as create_source
    from sluice.ingestion.submission import submit as submit
    from sluice.ingestion.submission import submit_many as submit_many
    from sluice.ingestion.tenants import create_tenant as create_tenant
    from sluice.metadata.bulk import delete_documents as delete_documents
    from sluice.metadata.bulk import update_documents as update_documents
    from sluice.metadata.filtering import filter_documents as filter_documents
    from sluice.metadata.schemas import get_schema as get_schema
    from sluice.metadata.schemas import set_schema as set_schema
    from sluice.metadata.search import search as search
    from sluice.metadata.summary import summarize as summarize

_NAMES = {
    "ingestion.documents": ["delete", "get_document", "update", "update_metadata"],
    "ingestion.errors": ["SluiceError"],
    "ingestion.items": ["Item"],
    "ingestion.queue.actions": ["cancel", "pause", "reindex", "resume", "retry"],
    "ingestion.scopes": ["Scope"],
    "ingestion.signals": ["document_completed", "document_failed"],
    "ingestion.sources": ["create_source"],
    "ingestion.submission": ["submit", "submit_many"],
    "ingestion.tenants": ["create_tenant"],
    "metadata.bulk": ["delete_documents", "update_documents"],
    "metadata.schemas": ["get_schema", "set_schema"],
    "metadata.summary": ["summarize"],
    "metadata.filtering": ["filter_documents"],
    "metadata.search": ["search"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"sluice.{module}"), name)
                return value
        raise AttributeError(f"module 'sluice' has no attribute {name!r}")
