"""Keeps sources in step with folders and services."""

from sluice.ingestion.syncing.connectors import Connector, Listed, Listing, connector_kinds
from sluice.ingestion.syncing.runs import advance
from sluice.ingestion.syncing.syncs import describe_sync, get_sync, remove_sync, set_sync, sync_now

__all__ = [
    "Connector",
    "Listed",
    "Listing",
    "advance",
    "connector_kinds",
    "describe_sync",
    "get_sync",
    "remove_sync",
    "set_sync",
    "sync_now",
]
