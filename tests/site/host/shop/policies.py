"""The host's rules for its own pages and API."""

from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response


def strict_csp(get_response):
    def middleware(request):
        response = get_response(request)
        policy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'"
        response.headers.setdefault("Content-Security-Policy", policy)
        return response

    return middleware


class Envelope(JSONRenderer):
    def render(self, data, *args, **kwargs):
        return super().render({"shop": data}, *args, **kwargs)


def teapot(exception, context):
    return Response("refused", status=418)
