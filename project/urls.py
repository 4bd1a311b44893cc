from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, include, path
from django.views.generic import RedirectView
from django_rq import urls as rq_urls

View = Callable[..., HttpResponse]


def for_superusers(view: View) -> View:
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not getattr(request.user, "is_superuser", False):
            raise PermissionDenied
        return view(request, **kwargs)

    return admin.site.admin_view(guarded)


admin.site.site_header = admin.site.site_title = "Sluice"
rq_pages = [
    URLPattern(page.pattern, for_superusers(page.callback), name=page.name)
    for page in rq_urls.urlpatterns
]

urlpatterns = [
    path("", RedirectView.as_view(url="/sources/dashboard")),
    path("admin/", admin.site.urls),
    path("django-rq/", include((rq_pages, "django_rq"))),
    path("", include("sluice.urls")),
]
