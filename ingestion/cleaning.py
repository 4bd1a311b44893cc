"""Makes users' text and metadata fit to store in any database."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from django.core.serializers.json import DjangoJSONEncoder

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid, TooLarge
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID, MAX_NAME

T = TypeVar("T")

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_to_json = DjangoJSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode
_canonical = json.JSONEncoder(sort_keys=True).encode


def clean(value: T) -> T:
    """Text or JSON, with U+FFFD for each NUL and lone surrogate, which PostgreSQL refuses."""
    if isinstance(value, str):
        if value.isascii() and "\0" not in value:
            return cast(T, value)
        return cast(T, _UNSTORABLE.sub("\ufffd", value))
    if isinstance(value, dict):
        return cast(T, {clean(key): clean(member) for key, member in value.items()})
    if isinstance(value, list):
        return cast(T, [clean(member) for member in value])
    return value


def same(one: object, other: object) -> bool:
    """Equal as JSON. To Python, `true` is 1."""
    return one == other and _canonical(one) == _canonical(other)


def clean_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise Invalid("A document needs a name.", path="name")
    if len(name) > MAX_NAME:
        raise Invalid(f"A name can have {MAX_NAME:,} characters at most.", path="name")
    return clean(name)


def clean_external_id(external_id: object) -> str | None:
    if external_id is None:
        return None
    # An id is refused, not mended: mending could make two ids one.
    if not (
        isinstance(external_id, str)
        and 0 < len(external_id) <= MAX_EXTERNAL_ID
        and clean(external_id) == external_id
    ):
        raise Invalid(
            f"An external id is text of 1 to {MAX_EXTERNAL_ID} characters, without NUL.",
            path="external_id",
        )
    return external_id


def clean_metadata(metadata: object) -> dict[str, Any]:
    """A copy in plain JSON, within the limits. Dates, decimals and UUIDs become text."""
    if not isinstance(metadata, Mapping):
        raise Invalid("Metadata is an object of keys and values.", path="metadata")
    limits = conf()
    if _deeper(metadata, limits.MAX_METADATA_DEPTH):
        raise Invalid(
            f"Metadata can nest {limits.MAX_METADATA_DEPTH} levels at most.", path="metadata"
        )
    try:
        text = clean(_to_json(dict(metadata)))
    except (TypeError, ValueError) as error:
        raise Invalid(f"The metadata is not JSON: {error}.", path="metadata") from None
    if len(text.encode()) > limits.MAX_METADATA_BYTES:
        raise TooLarge(
            f"Metadata can take {limits.MAX_METADATA_BYTES:,} bytes at most.", path="metadata"
        )
    copy: dict[str, Any] = json.loads(text)
    return clean(copy) if "\\u0000" in text else copy


def _deeper(value: Any, levels: int) -> bool:
    members = value.values() if isinstance(value, Mapping) else value
    return levels == 0 or any(
        _deeper(member, levels - 1) for member in members if isinstance(member, dict | list | tuple)
    )
