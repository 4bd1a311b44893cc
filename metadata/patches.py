"""Merge patches. Keys are found as a filter finds them."""

from collections.abc import Iterator, Mapping
from typing import Any

from sluice.metadata.values.fields import fold_key
from sluice.metadata.values.reading import parents_of


def patched(metadata: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """RFC 7386, but no other spelling of a key stays behind: it would still grant a permission."""
    leaves = list(_leaves(patch))
    named, removed = {key for key, _ in leaves}, {key for key, value in leaves if value is None}

    def rest(holder: Any, prefix: str) -> Any:
        if isinstance(holder, list):
            return [rest(item, prefix) for item in holder]
        if not isinstance(holder, Mapping):
            return holder
        return {
            name: rest(value, f"{key}.")
            for name, value in holder.items()
            if (key := prefix + fold_key(name)) not in named and removed.isdisjoint(parents_of(key))
        }

    return _merged(rest(metadata, ""), patch)


def _leaves(patch: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in patch.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{fold_key(name)}.")
        else:
            yield prefix + fold_key(name), value


def _merged(target: object, patch: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is not None:
            merged[key] = _merged(merged.get(key), value) if isinstance(value, dict) else value
    return merged
