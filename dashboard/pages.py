"""What every page and every change shares: the admin's look, and how faults are told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.timezone import is_aware
from django.views.decorators.http import require_POST, require_safe

from sluice.ingestion.cleaning import clean
from sluice.ingestion.errors import NotFound, SluiceError
from sluice.ingestion.staff import admin_site, staff_of

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Done:
    """The outcome of a change."""

    message: str
    go: str | None = None  # the page to show next, if not the same one
    more: Mapping[str, object] | None = None  # fields to post again with, for the next round


def page(view: View) -> View:
    """For `view(request, staff, ...)`, which reads."""

    @wraps(view)
    def reading(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, staff_of(request), **kwargs)
        except NotFound as error:
            raise Http404(error.message) from error

    return require_safe(reading)


def change(view: Callable[..., Done]) -> View:
    """For `view(request, staff, ...)`, which writes. Scripts get JSON, and plain forms a page."""

    @wraps(view)
    def writing(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            done, status = view(request, staff_of(request), **kwargs), 200
        except SluiceError as error:
            done, status = Done(error.message), error.status
        if done.go or not is_scripted(request):
            level = messages.SUCCESS if status == 200 else messages.ERROR
            messages.add_message(request, level, done.message)
        if is_scripted(request):
            return JsonResponse(vars(done), status=status)
        return redirect(done.go or _came_from(request))

    return require_POST(writing)


def show(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    if is_scripted(request):
        frame: dict[str, Any] = {"layout": "sluice/dashboard/bare.html"}
    else:
        frame = admin_site().each_context(request)
        frame |= {"layout": "sluice/dashboard/layout.html", "is_nav_sidebar_enabled": False}
    context = frame | {"polled": is_poll(request)} | context
    response = render(request, f"sluice/dashboard/{template}.html", context)
    response["Vary"] = "X-Sluice-Fetch"
    return response


def is_scripted(request: HttpRequest) -> bool:
    return "X-Sluice-Fetch" in request.headers


def is_poll(request: HttpRequest) -> bool:
    """A poll leaves out the parts that change only when the user asks for something else."""
    return request.headers.get("X-Sluice-Fetch") == "poll"


def asked(request: HttpRequest, name: str) -> str:
    """A parameter of the address, fit for a query."""
    return clean(request.GET.get(name, "")).strip()[:1000]


def whole_number(text: str | None) -> int:
    """Nought for anything but a number that a database can hold."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else 0


def moment_in(text: str) -> datetime | None:
    """The time that a page wrote with `isoformat`, or `None` for anything else."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if 1 < moment.year < 9999 and is_aware(moment) == settings.USE_TZ else None


def _came_from(request: HttpRequest) -> str:
    address = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(address, request.get_host()):
        return address
    return reverse("sluice:dashboard")
