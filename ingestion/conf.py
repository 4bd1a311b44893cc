"""Every key of the `SLUICE` setting, with its default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver

KB = 1024
MB = 1024 * KB


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Backends, each {"BACKEND": a short name or a dotted path, "OPTIONS": {...}}
    EMBEDDER: Mapping[str, Any] | None = field(default_factory=lambda: {"BACKEND": "onnx"})
    INDEX: Mapping[str, Any] = field(default_factory=lambda: {"BACKEND": "local"})
    FILTER_MODEL: Mapping[str, Any] | None = None
    PARSERS: Sequence[str] = ()
    CONNECTORS: Mapping[str, str] = field(default_factory=dict)

    # The host site
    STORAGE: str = "default"
    ADMIN_SITE: str = "django.contrib.admin.site"
    USER_ACCESS: str | None = None
    METRICS_TOKEN: str | None = None
    FOLDER_ROOTS: Sequence[str | Path] = ()

    # Indexes and search
    INDEX_FOLDER: str | Path | None = None
    INDEX_MEMORY_BYTES: int = 1024 * MB
    CATCH_UP_SECONDS: float = 10
    LANGUAGE: str | None = "english"

    # The queue
    INLINE: bool = False
    SLICE_SECONDS: float = 0.25
    LEASE_SECONDS: float = 8
    MAX_TRIES: int = 5
    BACKOFF_SECONDS: float = 2
    PARSE_SECONDS: float = 120
    PARSE_MEMORY_BYTES: int = 2048 * MB
    KEEP_ATTEMPTS_DAYS: float = 30
    KEEP_CHANGES_DAYS: float = 7

    # Limits
    MAX_BODY_BYTES: int = 32 * MB
    MAX_FILE_BYTES: int = 100 * MB
    MAX_UNPACKED_BYTES: int = 512 * MB
    MAX_METADATA_BYTES: int = 256 * KB
    MAX_METADATA_DEPTH: int = 16
    MAX_FILTER_CONDITIONS: int = 1_000
    MAX_FILTER_VALUES: int = 100_000
    MAX_FILTER_BYTES: int = 8 * MB
    MAX_FILTER_DEPTH: int = 32
    REQUESTS_PER_MINUTE: int | None = None


@cache
def conf() -> Settings:
    # A system check names an unknown key; raising here would stop the start before it could.
    given = getattr(settings, "SLUICE", {})
    return Settings(**{key.name: given[key.name] for key in fields(Settings) if key.name in given})


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "SLUICE":
        conf.cache_clear()
