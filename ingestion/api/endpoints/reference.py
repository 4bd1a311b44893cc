"""The API's description of itself."""

import mimetypes
from importlib.resources import files
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import PublicView, extend_schema
from sluice.ingestion.errors import NotFound

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sluice API</title>
<link rel="icon" href="{root}docs/favicon-32x32.png">
<link rel="stylesheet" href="{root}docs/swagger-ui.css">
<main id="reference" data-url="{root}openapi"></main>
<script src="{root}docs/swagger-ui-bundle.js"></script>
<script src="{root}docs/start.js"></script>
</html>
"""
START = b"""const domNode = document.getElementById("reference");
SwaggerUIBundle({domNode, url: domNode.dataset.url, deepLinking: true, tryItOutEnabled: true});
"""
# Swagger UI styles elements inline. A host's middleware leaves a policy that is already set.
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
# Served from the package, so that the host needs neither its app nor `collectstatic`.
SWAGGER_FILES = ("swagger-ui.css", "swagger-ui-bundle.js", "favicon-32x32.png")


def _root(request: HttpRequest) -> str:
    assert request.resolver_match
    return reverse(f"{request.resolver_match.namespace}:api-root")


class OpenApiView(PublicView):
    @extend_schema(
        operation_id="describe_api",
        summary="This description",
        tags=["reference"],
        responses={200: OpenApiTypes.OBJECT},
    )
    def get(self, request: Request) -> Response:
        from sluice.ingestion.api.openapi import description

        return Response(description() | {"servers": [{"url": _root(request).rstrip("/")}]})


class DocsView(PublicView):
    @extend_schema(
        operation_id="try_api",
        summary="A page to try the API on",
        tags=["reference"],
        responses={(200, "text/html"): OpenApiTypes.STR},
    )
    def get(self, request: Request) -> HttpResponse:
        page = format_html(PAGE, root=_root(request))
        return HttpResponse(page, headers={"Content-Security-Policy": POLICY})


class AssetView(PublicView):
    @extend_schema(exclude=True)
    def get(self, request: Request, name: str) -> HttpResponse:
        if name == "start.js":
            content = START
        elif name in SWAGGER_FILES:
            folder = files("drf_spectacular_sidecar") / "static" / "drf_spectacular_sidecar"
            content = (folder / "swagger-ui-dist" / name).read_bytes()
        else:
            raise NotFound("There is no such file.")
        headers = {"Cache-Control": "public, max-age=86400"}
        return HttpResponse(content, mimetypes.guess_type(name)[0], headers=headers)


class NowhereView(PublicView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise NotFound(f"There is nothing at this address. See {_root(request)}docs.")
