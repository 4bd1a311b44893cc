"""Holds metadata against a source's declared fields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sluice.metadata.values.fields import Field, Scalar, field_of, fold_key
from sluice.metadata.values.reading import (
    FACET_LANES,
    Term,
    convert,
    flatten,
    is_blank,
    read_value,
    spell,
)


def misfits(
    declarations: Sequence[Mapping[str, Any]], metadata: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """Each declared key that the metadata breaks, and how."""
    values: dict[str, list[Scalar]] = {}
    for key, value, _ in flatten(metadata):
        if not is_blank(value):
            values.setdefault(key, []).append(value)
    parents = {key[:at] for key in values if "." in key for at, c in enumerate(key) if c == "."}
    for declaration in declarations:
        key = fold_key(declaration["key"])
        if key in parents:
            yield declaration["key"], f"Expected a {declaration['type']}, not an object."
        elif why := _misfit(declaration, values.get(key, [])):
            yield declaration["key"], why


def _misfit(declaration: Mapping[str, Any], values: list[Scalar]) -> str | None:
    field = field_of(declaration)
    for value in values:
        if field.type != "list" and not convert(value, field):
            hint = " Write it as 2024-03-31." if field.type == "date" else ""
            return f"Expected a {field.type}, not {spell(value)[:100]!r}.{hint}"
    if declaration.get("required") and not any(_terms(value, field) for value in values):
        return "A value is required."
    if values and (choices := declaration.get("values")):
        allowed = {term for choice in choices for term in _terms(choice, field)}
        for value in values:
            if not _terms(value, field) <= allowed:
                shown = ", ".join(map(spell, choices[:20])) + (", …" if choices[20:] else "")
                return f"{spell(value)[:100]!r} is not allowed. Allowed: {shown}."
    return None


def _terms(value: Scalar, field: Field) -> set[Term]:
    return {term for term in read_value("", value, False, field) if term[0] in FACET_LANES}
