from django.urls import URLPattern

from sluice.ingestion.api.routing import route

ACTIONS = ("retry", "pause", "resume", "cancel", "reindex")


def _route(pattern: str, view: str, name: str) -> URLPattern:
    return route(pattern, f"sluice.ingestion.api.endpoints.{view}", f"api-{name}")


urlpatterns = [
    _route("sources", "sources.SourcesView", "sources"),
    _route("sources/<slug:code>", "sources.SourceView", "source"),
    _route("sources/<slug:code>/documents", "submissions.SubmissionView", "submit"),
    _route("sources/<slug:code>/sync", "syncs.SyncView", "sync"),
    _route("sources/<slug:code>/sync/run", "syncs.RunView", "sync-run"),
    _route("documents", "documents.DocumentsView", "documents"),
    _route("documents/<uuid:id>", "documents.DocumentView", "document"),
    _route("documents/<uuid:id>/passages", "documents.PassagesView", "passages"),
    _route("documents/<uuid:id>/attempts", "documents.AttemptsView", "attempts"),
    _route("documents/<uuid:id>/file", "documents.FileView", "file"),
    _route("documents/<uuid:id>/replace", "submissions.ReplacementView", "replace"),
    _route("queue", "queue.QueueView", "queue"),
    *(_route(f"documents/<uuid:id>/{each}", f"queue.{each}", each) for each in ACTIONS),
    *(_route(f"documents/{each}", f"queue.{each}_many", f"{each}-many") for each in ACTIONS),
    _route("openapi", "reference.OpenApiView", "openapi"),
    _route("docs", "reference.DocsView", "docs"),
    _route("docs/<str:name>", "reference.AssetView", "docs-asset"),
    # These come last, and take whatever is left.
    _route("", "reference.NowhereView", "root"),
    _route("<path:rest>", "reference.NowhereView", "nowhere"),
]
