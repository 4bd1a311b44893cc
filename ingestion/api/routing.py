"""Routes that import their view on first use, so that a site's start doesn't load the API."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, re_path
from django.urls.resolvers import RoutePattern
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt

if TYPE_CHECKING:
    from sluice.ingestion.api.base import PublicView


class Endpoint:
    def __init__(self, pattern: str, view: "type[PublicView] | str") -> None:
        self.pattern = pattern
        self._view = view

    @cached_property
    def view(self) -> "type[PublicView]":
        return import_string(self._view) if isinstance(self._view, str) else self._view

    @cached_property
    def serve(self) -> Callable[..., HttpResponseBase]:
        return self.view.as_view()


def route(pattern: str, view: "type[PublicView] | str", name: str) -> URLPattern:
    """Like `path`, with an optional trailing slash. `view` is a class or its dotted path.

    Converters choose what matches, but the view is given text.
    """
    endpoint = Endpoint(pattern, view)

    # A key needs no CSRF token, and `access` checks that of a logged-in user.
    @csrf_exempt
    def serve(request: HttpRequest, **parts: Any) -> HttpResponseBase:
        return endpoint.serve(request, **parts)

    # Each write makes its own short transaction. One around the request would make every read
    # take SQLite's write lock, and hold the tenant's lock until a bulk change had ended.
    for alias in settings.DATABASES:
        transaction.non_atomic_requests(alias)(serve)
    vars(serve).update(login_required=False, sluice_endpoint=endpoint)
    regex = RoutePattern(pattern).regex.pattern.replace("0-9a-f", "0-9a-fA-F")  # a UUID's case
    regex = regex.replace(".+", "(?s:.+)")  # a path may hold a line break
    return re_path(regex + (r"/?\Z" if pattern else r"\Z"), serve, name=name)
