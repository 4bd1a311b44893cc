"""Lists come in pages: `{"results": [...], "next": a cursor or null}`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rest_framework import serializers

from sluice.ingestion.api.strict import StrictSerializer

Row = TypeVar("Row")


class PageQuery(StrictSerializer):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)
    cursor = serializers.RegexField(
        r"^[0-9]{1,18}$", required=False, help_text="The `next` of the page before."
    )


def page_serializer(row: type[serializers.Serializer[Any]]) -> type:
    return type(
        row.__name__.removesuffix("Serializer") + "Page",
        (serializers.Serializer,),
        {"results": row(many=True), "next": serializers.CharField(allow_null=True)},
    )


def page(
    query: dict[str, Any],
    fetch: Callable[[int, int], Sequence[Row]],
    place: Callable[[Row], int],
    describe: Callable[[Sequence[Row]], list[dict[str, Any]]],
) -> dict[str, Any]:
    """`fetch(after, limit)` gives the rows whose `place`, counted from 1, is past `after`."""
    limit = query["limit"]
    rows = fetch(int(query.get("cursor", 0)), limit + 1)
    cursor = str(place(rows[limit - 1])) if len(rows) > limit else None
    return {"results": describe(rows[:limit]), "next": cursor}
