"""Holds metadata against a source's declared fields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sluice.metadata.values.fields import Scalar, field_of, fold_key
from sluice.metadata.values.reading import (
    Term,
    convert,
    flatten,
    identity,
    is_blank,
    parents_of,
    spell,
)


class Checker:
    def __init__(self, declarations: Sequence[Mapping[str, Any]]) -> None:
        self.declarations = declarations
        self._by_key = {fold_key(each["key"]): each for each in declarations}
        self._required = [key for key, each in self._by_key.items() if each.get("required")]
        self._allowed: dict[str, set[Term]] = {}

    def misfits(self, metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Each declared key that the metadata breaks, and how."""
        values: dict[str, list[Scalar]] = {key: [] for key in self._required}
        objects: set[str] = set()
        for key, value, _ in flatten(metadata):
            if not is_blank(value):
                values.setdefault(key, []).append(value)
                objects.update(parents_of(key))
        for key in sorted(self._by_key.keys() & (values.keys() | objects)):
            declaration = self._by_key[key]
            if key in objects:
                yield declaration["key"], f"Expected a {declaration['type']}, not an object."
            elif why := self._misfit(key, declaration, values[key]):
                yield declaration["key"], why

    def _misfit(self, key: str, declaration: Mapping[str, Any], values: list[Scalar]) -> str | None:
        field = field_of(declaration)
        for value in values:
            if field.type != "list" and not convert(value, field):
                hint = " Write it as 2024-03-31." if field.type == "date" else ""
                return f"Expected a {field.type}, not {spell(value)[:100]!r}.{hint}"
        if declaration.get("required") and not any(identity(key, each, field) for each in values):
            return "A value is required."
        if choices := declaration.get("values"):
            if key not in self._allowed:
                self._allowed[key] = {t for each in choices for t in identity(key, each, field)}
            for value in values:
                if not identity(key, value, field) <= self._allowed[key]:
                    shown = ", ".join(map(spell, choices[:20])) + (", …" if choices[20:] else "")
                    return f"{spell(value)[:100]!r} is not allowed. Allowed: {shown}."
        return None
