"""A cursor is the last place of a page, so it holds however the documents before it change."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

import orjson

from sluice.ingestion.errors import Invalid
from sluice.metadata.indexes.base import Place


def write_cursor(place: Place, order_by: str | None, descending: bool) -> str:
    return urlsafe_b64encode(orjson.dumps([order_by, descending, *place])).decode().rstrip("=")


def read_cursor(cursor: str, order_by: str | None, descending: bool) -> Place:
    with suppress(ValueError, TypeError):
        match orjson.loads(urlsafe_b64decode(cursor + "==")):
            case [key, down, str() | None as value, int(number)] if 0 <= number < 2**31:
                if (key, down) == (order_by, descending) and (order_by or value is None):
                    return Place(value, number)
    message = "cursor: Pass `next` as it was given, with the same `order_by`."
    raise Invalid(message, code="invalid_cursor", path="cursor")
