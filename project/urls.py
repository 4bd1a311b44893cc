from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import include, path
from django.views.generic import RedirectView
from django_rq.urls import get_admin_urlpatterns

View = Callable[..., HttpResponse]


def for_superusers(view: View) -> View:
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not getattr(request.user, "is_superuser", False):
            raise PermissionDenied
        return view(request, **kwargs)

    return admin.site.admin_view(guarded)


admin.site.site_header = admin.site.site_title = "Sluice"

urlpatterns = [
    path("", RedirectView.as_view(url="/sources/dashboard")),
    path("admin/", admin.site.urls),
    path("django-rq/", include((get_admin_urlpatterns(view_wrapper=for_superusers), "django_rq"))),
    path("", include("sluice.urls")),
]
