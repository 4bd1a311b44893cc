"""Reads bodies and writes JSON, within Sluice's limits rather than the host's."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import IO, Any

import orjson
from django.http import HttpRequest
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.utils.encoders import JSONEncoder

from sluice.ingestion.conf import MB, conf
from sluice.ingestion.errors import Invalid, SluiceError, TooLarge

FORM_BYTES = 2 * MB  # room for the fields beside a file
MAX_JSON_DEPTH = 128
# Parsed, a value takes up to 30 times the bytes that it was sent in.
MAX_JSON_VALUES = 2_000_000
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


class LengthRequired(SluiceError):
    status = 411
    code = "length_required"


def check_length(request: HttpRequest) -> None:
    """Refuse a body that is too large, before any of it is read."""
    declared = request.META.get("CONTENT_LENGTH") or ""
    if not declared.isdecimal():
        # DRF takes such a body for an empty one, which would choose every document.
        if "Transfer-Encoding" in request.headers or request.read(1):  # HTTP/2 sends neither
            raise LengthRequired("Send the body with a Content-Length, not in chunks.")
    elif request.content_type == "multipart/form-data":
        if int(declared) > conf().MAX_FILE_BYTES + FORM_BYTES:
            raise TooLarge(f"The file is larger than {conf().MAX_FILE_BYTES:,} bytes.")
    elif int(declared) > conf().MAX_BODY_BYTES:
        raise TooLarge(f"The body is larger than {conf().MAX_BODY_BYTES:,} bytes.")


def read_json(sent: bytes | str, path: str | None = None) -> Any:
    """Not orjson, which rounds whole numbers past 64 bits and refuses lone surrogates."""
    try:
        text = sent if isinstance(sent, str) else sent.decode(json.detect_encoding(sent))
        if _marks(text) > MAX_JSON_VALUES and _marks(_STRING.sub("", text)) > MAX_JSON_VALUES:
            raise TooLarge(f"The JSON holds more than {MAX_JSON_VALUES:,} values.", path=path)
        value = json.loads(
            text, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
        )
        if text.count("{") + text.count("[") <= MAX_JSON_DEPTH or _is_shallow(value):
            return value
    except ValueError as error:
        raise Invalid(f"This isn't valid JSON: {error}.", code="invalid_json", path=path) from None
    except RecursionError:
        pass
    raise Invalid(f"The JSON is nested more than {MAX_JSON_DEPTH} deep.", path=path)


def _marks(text: str) -> int:
    return text.count(",") + text.count("{") + text.count("[")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    # Keeping the last, as parsers do, would drop a filter or one of its conditions in silence.
    if len(members) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the member {name[:100]!r} is given twice")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} isn't a finite number")
    return number


def _is_shallow(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return True
    return False


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        return read_json(stream.read())


class MergePatchParser(JsonParser):
    media_type = "application/merge-patch+json"


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        if data is None:
            return b""
        try:
            return orjson.dumps(data, default=JSONEncoder().default, option=orjson.OPT_UTC_Z)
        except orjson.JSONEncodeError:  # a whole number past 64 bits, or a lone surrogate
            return json.dumps(data, cls=JSONEncoder, separators=(",", ":")).encode()
