from sluice.ingestion.api.routing import route

urlpatterns = [
    route("search", "sluice.metadata.api.search.SearchView", "api-search"),
    route("dify/retrieval", "sluice.metadata.api.dify.RetrievalView", "api-dify"),
    route("documents/export", "sluice.metadata.api.export.ExportView", "api-export"),
]
