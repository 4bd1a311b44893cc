"""Builds the OpenAPI description from the routes and their `extend_schema`."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from django.urls import URLResolver
from drf_spectacular import utils
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry, ResolvedComponent, normalize_result_object
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings
from rest_framework import serializers

from sluice.ingestion.api.base import PublicView, StrictSerializer, TenantView
from sluice.ingestion.api.routing import Endpoint
from sluice.ingestion.api.strict import ObjectField

INTRODUCTION = """Document ingestion and search. Your API key names the tenant.

Every error has a stable `code` and a `message`. An unknown member in a body or a query is a 400.
"""
# drf-spectacular has only global settings. These stand in for the host's while one description is
# built, once in each process, as its own `custom_settings` do.
SETTINGS = {
    name: value
    for name, value in SPECTACULAR_DEFAULTS.items()
    if not name.startswith("SERVE_") and name != "DEFAULT_GENERATOR_CLASS"
} | {"OAS_VERSION": "3.1.0", "COMPONENT_SPLIT_PATCH": False}
FAULTS = {
    400: "The request is wrong; `path` says where.",
    401: "The key is missing, unknown or revoked.",
    403: "The key is read-only, or a scope or a quota forbids this.",
    404: "It doesn't exist, is another tenant's, or lies outside the scope.",
    409: "The present state doesn't allow this.",
    411: "The body is chunked.",
    413: "The request is past a limit of size.",
    415: "The body has another `Content-Type`.",
    429: "Too many requests, or too many documents waiting; see `Retry-After`.",
    503: "Something that Sluice needs is down or behind; see `Retry-After`.",
}
WITH_A_BODY = (411, 413, 415)
# The docs page starts from these. Left to itself, it would fill every member with "string".
_RECENT = {"key": "year", "op": ">=", "value": 2020}
EXAMPLES = {
    "create_source": {"code": "manuals"},
    "change_source": {"name": "Manuals"},
    "submit_documents": {"name": "Tents", "text": "Dry it first.", "metadata": {"year": 2024}},
    "change_document": {"metadata": {"year": 2025}},
    "set_schema": {"fields": [{"key": "year", "type": "number"}]},
    "filter_documents": {"filter": _RECENT, "facets": ["year"]},
    "update_documents": {"filter": _RECENT, "set": {"recent": True}, "dry_run": True},
    "delete_documents": {"filter": _RECENT, "dry_run": True},
    "export_documents": {"filter": _RECENT, "format": "csv"},
    "search": {"query": "dry tents", "filter": _RECENT},
    "dify_retrieval": {"knowledge_id": "manuals", "query": "dry tents"},
    "retry_documents": {"status": "failed"},
    "pause_documents": {"source": "manuals"},
    "resume_documents": {"source": "manuals"},
    "cancel_documents": {"status": "failed"},
    "reindex_documents": {"source": "manuals"},
}
_PART = re.compile(r"<(?:\w+:)?(\w+)>")
_building = threading.Lock()


class _Schema(AutoSchema):
    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        if isinstance(serializer, StrictSerializer) and direction == "request":
            schema["additionalProperties"] = False
        return schema

    def _get_serializer_field_meta(self, field: Any, direction: Any) -> Any:
        meta = super()._get_serializer_field_meta(field, direction)  # type: ignore[no-untyped-call]
        if isinstance(field, serializers.CharField) and isinstance(field.root, StrictSerializer):
            meta |= {} if field.allow_blank else {"minLength": 1}
        return meta

    def _map_serializer_field(self, field: Any, direction: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(field, ObjectField) and field.component:
            name = field.component
            named = ResolvedComponent(name, ResolvedComponent.SCHEMA, field.schema, name)  # type: ignore[no-untyped-call]
            self.registry.register_on_missing(named)
            return {"anyOf": [named.ref, *[{"type": "null"}] * field.allow_null]}
        if isinstance(field, ObjectField):
            field = serializers.DictField(allow_null=field.allow_null, help_text=field.help_text)
        elif isinstance(field, serializers.FileField):
            return {"type": "string", "format": "binary"}
        elif isinstance(field, serializers.ChoiceField):  # without the table of labels
            choices = [*field.choices, *[None] * field.allow_null]
            meta = self._get_serializer_field_meta(field, direction)
            meta.pop("nullable", None)
            return meta | {
                "type": ["string", "null"] if field.allow_null else "string",
                "enum": choices,
            }
        return super()._map_serializer_field(field, direction, *args, **kwargs)  # type: ignore[no-untyped-call]

    def get_description(self) -> str:  # type: ignore[override]
        return ""  # a view's docstring is for maintainers

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"key": []}] if isinstance(self.view, TenantView) else []


@cache
def description() -> dict[str, Any]:
    registry = ComponentRegistry()
    paths: dict[str, dict[str, Any]] = {}
    with _building, patched_settings(SETTINGS):
        for endpoint in _endpoints(import_module("sluice.urls").urlpatterns):
            path = "/" + _PART.sub(r"{\1}", endpoint.pattern)
            for method in ("get", "post", "put", "patch", "delete"):
                if operation := _operation(endpoint, path, method, registry):
                    paths.setdefault(path, {})[method] = operation
        components = registry.build({})
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    described: dict[str, Any] = normalize_result_object(  # type: ignore[no-untyped-call]
        {
            "openapi": "3.1.0",
            "info": {"title": "Sluice", "version": "1", "description": INTRODUCTION},
            "tags": [
                {"name": name} for name in ("sources", "documents", "queue", "metadata", "search")
            ],
            "paths": paths,
            "components": components,
        }
    )
    return described


def _endpoints(patterns: list[Any]) -> Iterator[Endpoint]:
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from _endpoints(pattern.url_patterns)
        elif hasattr(pattern.callback, "sluice_endpoint"):
            yield pattern.callback.sluice_endpoint


def _operation(
    endpoint: Endpoint, path: str, method: str, registry: ComponentRegistry
) -> dict[str, Any] | None:
    view = endpoint.view()
    if not hasattr(view, method):
        return None
    noted = getattr(view, method).description
    noted = noted | {"responses": _responses(view, method, noted.get("responses", {}))}
    other = noted.pop("also_accepts", None)

    def handler() -> None: ...

    vars(handler)["schema"] = _Schema
    schema = vars(utils.extend_schema(**noted)(handler))["kwargs"]["schema"]()
    vars(view).update(kwargs={}, request=SimpleNamespace(method=method.upper()))
    schema.view = view
    operation: dict[str, Any] | None = schema.get_operation(
        path, endpoint.pattern, "^/", method, registry
    )
    if operation and "requestBody" in operation:
        body = operation["requestBody"]
        as_json = body["content"]["application/json"]
        if example := EXAMPLES.get(operation["operationId"]):
            as_json["example"] = example
        if other:
            as_json["schema"] = {"anyOf": [as_json["schema"], other]}
            body["required"] = other.get("maxProperties") != 0  # no body reads as `{}`
    return operation


def _responses(view: PublicView, method: str, declared: Any) -> dict[Any, Any]:
    responses = dict(declared) if isinstance(declared, dict) else {200: declared}
    if isinstance(view, TenantView):
        for status, meaning in FAULTS.items():
            if status not in WITH_A_BODY or method in ("post", "put", "patch"):
                responses.setdefault(status, utils.OpenApiResponse(view.error_serializer, meaning))
    return responses
