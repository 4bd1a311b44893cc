"""What a source declares about a key, and the keys that every document has."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sluice.metadata.values.text import fold

Scalar = str | int | float | bool
MAX_KEY = 1024  # characters, with the keys that it is nested in
TYPES = ("keyword", "text", "list", "number", "date", "boolean")


class Field(NamedTuple):
    """The part of a declaration that decides how values are read."""

    type: str
    separators: tuple[str, ...] = ()
    date_order: str | None = None


Fields = Mapping[str, Field]  # by folded key

BUILT_IN: Fields = {
    "$id": Field("keyword"),
    "$external_id": Field("keyword"),
    "$source": Field("keyword"),
    "$name": Field("text"),
    "$media_type": Field("text"),
    "$size": Field("number"),
    "$enabled": Field("boolean"),
    "$created_at": Field("date"),
    "$updated_at": Field("date"),
    "$seen_at": Field("date"),
    "$file.title": Field("text"),
    "$file.author": Field("text"),
    "$file.created": Field("date"),
    "$file.pages": Field("number"),
}

fold_key = lru_cache(maxsize=4096)(fold)


def field_of(declaration: Mapping[str, Any]) -> Field:
    separators = tuple(declaration.get("separators", ()))
    return Field(declaration["type"], separators, declaration.get("date_order"))


def fields_of(declarations: Sequence[Mapping[str, Any]]) -> Fields:
    """Reads `Source.fields`."""
    return {fold_key(each["key"]): field_of(each) for each in declarations}


def field_for(key: str, fields: Fields) -> Field | None:
    return fields.get(key) or BUILT_IN.get(key)
