"""System checks of the settings that only this app can judge."""

from collections.abc import Iterator
from typing import Any

from django.core.checks import CheckMessage

from sluice.ingestion.conf import Settings, conf


def check_set_up(**kwargs: Any) -> list[CheckMessage]:
    from sluice.ingestion.checks import keys

    if any(keys.names_and_types()):
        return []
    return [
        *keys.backend("INDEX", "sluice.metadata.indexes.get_index"),
        *keys.backend("FILTER_MODEL", "sluice.metadata.questions.model.get_model"),
        *_language(),
    ]


def _language() -> Iterator[CheckMessage]:
    if conf().LANGUAGE != Settings.LANGUAGE:
        from sluice.ingestion.checks.keys import refusal
        from sluice.metadata.search.analysis import Analyzer

        yield from refusal("LANGUAGE", lambda: Analyzer(conf().LANGUAGE))
