"""Reads a Notion page's properties as metadata."""

from collections.abc import Mapping
from typing import Any

# A page object holds only this many of a property's people, relations or mentions.
MOST_REFERENCES = 25


def title_of(page: Mapping[str, Any]) -> str:
    titles = (value_of(p) for p in page["properties"].values() if p["type"] == "title")
    return next(titles, "").strip() or "Untitled"


def metadata_of(page: Mapping[str, Any]) -> dict[str, Any]:
    values = {
        name.lstrip("$ ") or held["id"]: value_of(held)  # keys starting with `$` are reserved
        for name, held in page["properties"].items()
    }
    return {name: value for name, value in values.items() if value not in (None, "", [])}


def value_of(held: Mapping[str, Any]) -> Any:
    """None for an empty property, and for a type that has no value to filter on."""
    kind = held["type"]
    value = held.get(kind)
    if value is None:
        return None
    match kind:
        case "title" | "rich_text":
            return "".join(part["plain_text"] for part in value)
        case "select" | "status" | "created_by" | "last_edited_by":
            return _label(value)
        case "multi_select" | "people" | "files" | "relation":
            return [_label(member) for member in value]
        case "date":
            return [value["start"], value["end"]] if value.get("end") else value["start"]
        case "formula" | "rollup":
            return value_of(value)
        case "array":
            return [found for member in value if (found := value_of(member)) is not None]
        case "unique_id":
            return f"{value['prefix']}-{value['number']}" if value["prefix"] else value["number"]
        case "verification":
            return value.get("state")
        case "place":
            return value.get("name") or value.get("address")
    return value if isinstance(value, str | int | float) else None


def _label(member: Mapping[str, Any]) -> Any:
    return member.get("name") or member.get("id")


def cut_properties(page: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Those that may hold more than the page object shows."""
    return [
        held
        for held in page["properties"].values()
        if held.get("has_more")
        or (
            held["type"] in ("people", "title", "rich_text")
            and len(held[held["type"]]) >= MOST_REFERENCES
        )
    ]
