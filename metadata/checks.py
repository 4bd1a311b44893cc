"""System checks of the settings that only this app can judge."""

from typing import Any

from django.core.checks import CheckMessage


def check_set_up(**kwargs: Any) -> list[CheckMessage]:
    from sluice.ingestion.checks import keys

    if any(keys.names_and_types()):
        return []
    return [
        *keys.backend("INDEX", "sluice.metadata.indexes.get_index"),
        *keys.backend("FILTER_MODEL", "sluice.metadata.questions.model.get_model"),
        *keys.usable("LANGUAGE", "sluice.metadata.search.analysis.get_analyzer"),
    ]
