"""The ready site's Content Security Policy."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# django-rq's pages have inline styles, and the API's page sends a policy of its own.
STRICT = ("/sources/", "/admin/")


def strict_policy(respond: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if request.path_info.startswith(STRICT):
            response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware
