"""System checks. Every management command runs them, so they load no model and ask no server."""

from typing import Any

from django.core.checks import CheckMessage


def check_set_up(**kwargs: Any) -> list[CheckMessage]:
    from sluice.ingestion.checks import host, keys

    # The other checks rest on these.
    if faults := [*keys.names_and_types(), *host.installed_apps()]:
        return faults
    return [
        *keys.dotted_paths(),
        *keys.backend("EMBEDDER", "sluice.ingestion.embedding.get_embedder"),
        *keys.folders(),
        *host.queues(),
        *host.database(),
        *host.time_zones(),
        *host.storage(),
        *host.urls(),
    ]
