"""What every endpoint is built from. None of it reads the host's `REST_FRAMEWORK` defaults."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.conf import settings
from django.core.signals import got_request_exception
from django.http import HttpRequest, HttpResponseBase
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sluice.ingestion.api.access import identify
from sluice.ingestion.api.bodies import JsonParser, JsonRenderer, check_length
from sluice.ingestion.api.faults import (
    ErrorSerializer,
    InternalError,
    MethodNotAllowed,
    UnsupportedMediaType,
    explain,
)
from sluice.ingestion.api.routing import route
from sluice.ingestion.api.strict import StrictSerializer
from sluice.ingestion.api.throttling import count_request
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Forbidden, Invalid, SluiceError
from sluice.ingestion.models import Tenant
from sluice.ingestion.scopes import Scope

__all__ = ["PublicView", "StrictSerializer", "TenantView", "extend_schema", "route"]

logger = logging.getLogger("sluice.api")
Handler = TypeVar("Handler", bound=Callable[..., Any])


def extend_schema(**description: Any) -> Callable[[Handler], Handler]:
    """Takes the arguments of drf-spectacular's decorator, which `openapi` applies later.

    Applied here, it would bind the method to the host's `DEFAULT_SCHEMA_CLASS`.
    `also_accepts` is the JSON Schema of a body that no serializer describes.
    """

    def note(handler: Handler) -> Handler:
        vars(handler)["description"] = description
        return handler

    return note


class _AlwaysJson(DefaultContentNegotiation):
    def select_parser(self, request: Request, parsers: Any) -> BaseParser:
        parser = super().select_parser(request, parsers)
        if parser is None:
            known = " or ".join(f"'{parser.media_type}'" for parser in parsers)
            raise UnsupportedMediaType(f"Send the body with the Content-Type {known}.")
        return parser

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class PublicView(APIView):
    """An endpoint that needs no key."""

    authentication_classes = ()
    permission_classes = ()
    throttle_classes = ()
    parser_classes: Sequence[type[BaseParser]] = (JsonParser,)
    renderer_classes = (JsonRenderer,)
    content_negotiation_class: Any = _AlwaysJson
    versioning_class = None
    schema = None  # keeps the endpoint out of the host's own description
    error_serializer: type = ErrorSerializer  # describes what `error_response` sends

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if request.method not in self.allowed_methods:
            raise MethodNotAllowed(f"This address takes {', '.join(self.allowed_methods)}.")
        check_length(request._request)

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        return Response(status=204)

    def handle_exception(self, exc: Exception) -> Response:
        error = explain(exc)
        if error is None:
            if settings.DEBUG or settings.DEBUG_PROPAGATE_EXCEPTIONS:
                raise exc
            # Error trackers and Django's test client listen for this.
            got_request_exception.send(sender=None, request=self.request._request)
            logger.error("A request to %s failed", type(self).__name__, exc_info=exc)
            error = InternalError("Something went wrong on the server. It has been logged.")
        response = self.error_response(error)
        if error.retry_after is not None:
            response["Retry-After"] = max(1, math.ceil(error.retry_after))
        if response.status_code == 401:
            response["WWW-Authenticate"] = "Bearer"
        return response

    def error_response(self, error: SluiceError) -> Response:
        return Response(error.as_dict(), status=error.status)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = super().dispatch(request, *args, **kwargs)
        # A site-wide cache tells callers apart by cookie, not by key.
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response


class TenantView(PublicView):
    """An endpoint for one tenant. It runs in no transaction, even under `ATOMIC_REQUESTS`."""

    # False where a POST only reads, so that a read key may call it.
    writes = True
    tenant: Tenant
    scope: Scope | None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request)
        if request.method == "OPTIONS":
            return
        caller = identify(request._request)
        self.tenant, self.scope = caller.tenant, caller.scope
        if limit := caller.requests_per_minute or conf().REQUESTS_PER_MINUTE:
            allowance = count_request(caller.identity, limit)
            self.headers |= allowance.headers()
            allowance.check()
        if self.writes and request.method not in ("GET", "HEAD") and not caller.may_write:
            raise Forbidden("Your access is read-only.", code="read_only")
        self._refuse_strays(request)

    def _refuse_strays(self, request: Request) -> None:
        """An ignored `?filter=` would mean no filter, and an ignored `dry_run` a real run."""
        described = getattr(getattr(self, str(request.method).lower()), "description", {})
        if request.query_params and not described.get("parameters"):
            name = next(iter(request.query_params))[:100]
            raise Invalid(f"{name}: This request takes no query parameters.", path=name)
        bodiless = request.method in ("GET", "DELETE") or described.get("request", True) is None
        if bodiless and request._request.content_type == JsonParser.media_type and request.data:
            raise Invalid("This request takes no body.")
