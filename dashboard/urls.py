"""The pages, behind the admin's login. Each is imported on first use, not at a site's start."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, re_path
from django.utils.module_loading import import_string

from sluice.ingestion.staff import admin_site

SOURCE = r"(?P<code>[-a-zA-Z0-9_]+)"
DOCUMENT = SOURCE + r"/(?P<id>[-0-9a-fA-F]{32,36})"


def _route(pattern: str, view: str, name: str) -> URLPattern:
    def serve(request: HttpRequest, **parts: Any) -> HttpResponseBase:
        guarded = admin_site().admin_view(import_string(f"sluice.dashboard.{view}"))
        response: HttpResponseBase = guarded(request, **parts)
        return response

    # A transaction around the request would make every poll take SQLite's write lock.
    for alias in settings.DATABASES:
        transaction.non_atomic_requests(alias)(serve)
    vars(serve).update(login_required=False)  # the admin's login, not the site's
    slash = "/?" if pattern else ""
    return re_path(rf"^{pattern}{slash}\Z", serve, name=name)


urlpatterns = [
    _route("", "source.views.sources", "dashboard-sources"),
    _route("dashboard", "queue.views.queue", "dashboard"),
    _route("dashboard/find", "queue.views.find", "dashboard-find"),
    _route(
        "dashboard/(?P<action>retry|dismiss)", "queue.actions.act_on_failures", "dashboard-failures"
    ),
    _route(
        r"dashboard/tenants/(?P<slug>[^/]+)/(?P<action>pause|resume)",
        "queue.actions.act_on_tenant",
        "dashboard-tenant-action",
    ),
    _route(SOURCE, "source.views.source", "dashboard-source"),
    _route(SOURCE + "/upload", "source.actions.upload", "dashboard-upload"),
    _route(SOURCE + "/sync", "source.actions.sync", "dashboard-sync"),
    _route(DOCUMENT, "document.views.document", "dashboard-document"),
    _route(DOCUMENT + "/file", "document.views.download", "dashboard-download"),
    _route(DOCUMENT + "/delete", "document.actions.delete", "dashboard-delete"),
    _route(DOCUMENT + "/replace", "document.actions.replace", "dashboard-replace"),
    _route(DOCUMENT + "/metadata", "document.actions.save_metadata", "dashboard-metadata"),
    _route(
        DOCUMENT + "/(?P<action>retry|pause|resume|cancel|reindex|enable|disable)",
        "document.actions.act",
        "dashboard-document-action",
    ),
]
