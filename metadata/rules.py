"""Answers what ingestion asks about metadata."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.scopes import Scope
from sluice.metadata.filters.binding import bind_scope
from sluice.metadata.filters.evaluation import matches
from sluice.metadata.indexes import get_index
from sluice.metadata.patches import patched
from sluice.metadata.standing import read_standing
from sluice.metadata.validation import Checker
from sluice.metadata.values.fields import MAX_KEY, fields_of, fold_key
from sluice.metadata.values.reading import flatten, is_blank


class Rules:
    def validate(self, source: Source, metadata: Mapping[str, Any]) -> None:
        _check_lengths(metadata, MAX_KEY)
        for key in metadata:
            if fold_key(key)[:1] == "$":
                raise _refusal(key[:100], "Keys that start with '$' are reserved.")
        if source.fields:
            # Kept with the source, which a batch of writes shares
            checker = vars(source).get("_checker")
            if not checker or checker.declarations is not source.fields:
                checker = vars(source)["_checker"] = Checker(source.fields)
            for key, why in checker.misfits(metadata):
                raise _refusal(key, why)

    patched = staticmethod(patched)

    def keywords(self, source: Source, metadata: Mapping[str, Any]) -> object:
        keys = {key for key, field in fields_of(source.fields).items() if field.type == "keyword"}
        return {
            (key, isinstance(value, bool), value)  # to Python, True is 1
            for key, value, _ in (flatten(metadata) if keys else ())
            if key in keys and not is_blank(value)
        }

    def matcher(self, tenant: Tenant, scope: Scope) -> Callable[[Document], bool]:
        return partial(matches, bind_scope(read_standing(tenant).declared, scope))

    def numbers(self, tenant: Tenant, scope: Scope) -> Collection[int]:
        standing = read_standing(tenant)
        tree = bind_scope(standing.declared, scope)
        return get_index().view(tenant, standing.head).numbers(tree).to_array()


def _check_lengths(holder: Mapping[str, Any] | list[Any], room: int) -> None:
    """A long key would be repeated for each of those nested in it."""
    members = ((None, item) for item in holder) if isinstance(holder, list) else holder.items()
    for name, value in members:
        left = room if name is None else room - len(name) - 1
        if left < -1:
            why = f"A key has {MAX_KEY:,} characters at most, with those that it is nested in."
            raise _refusal(str(name)[:100], why)
        if isinstance(value, (dict, list)):
            _check_lengths(value, left)


def _refusal(key: str, why: str) -> Invalid:
    return Invalid(f"metadata.{key}: {why}", code="invalid_metadata", path=f"metadata.{key}")


RULES = Rules()
