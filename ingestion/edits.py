"""Edits made on a page that was left open, which must not undo anyone else's."""

from typing import Any

from sluice.ingestion.cleaning import same

Metadata = dict[str, Any]


def rebased(before: Metadata, after: Metadata, now: Metadata) -> Metadata:
    """`now`, with the changes that turned `before` into `after`."""
    merged = {key: value for key, value in now.items() if key in after or key not in before}
    for key, value in after.items():
        if key in before and same(before[key], value):
            continue
        nested = all(isinstance(side.get(key), dict) for side in (before, after, now))
        merged[key] = rebased(before[key], value, now[key]) if nested else value
    return merged
