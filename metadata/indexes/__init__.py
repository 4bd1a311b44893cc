"""The index that `SLUICE["INDEX"]` chooses."""

from functools import cache
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf

if TYPE_CHECKING:
    from sluice.metadata.indexes.base import Index

BACKENDS = {
    "local": "sluice.metadata.indexes.local.index.LocalIndex",
    "elasticsearch": "sluice.metadata.engines.elastic.index.ElasticsearchIndex",
    "opensearch": "sluice.metadata.engines.elastic.index.OpenSearchIndex",
    "infinity": "sluice.metadata.engines.infinity.index.InfinityIndex",
}


@cache
def get_index() -> "Index":
    name = conf().INDEX.get("BACKEND", "local")
    try:
        index: Index = import_string(BACKENDS.get(name, name))(**conf().INDEX.get("OPTIONS", {}))
    except (ImportError, TypeError) as error:
        raise ImproperlyConfigured(f"SLUICE['INDEX'] can't be loaded: {error}") from error
    return index


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting in ("SLUICE", "TIME_ZONE"):
        get_index.cache_clear()
