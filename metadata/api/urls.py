from sluice.ingestion.api.routing import route

urlpatterns = [
    route("documents/filter", "sluice.metadata.api.documents.FilterView", "api-filter"),
    route("documents/update", "sluice.metadata.api.documents.UpdateView", "api-update-many"),
    route("documents/delete", "sluice.metadata.api.documents.DeleteView", "api-delete-many"),
    route("metadata/summary", "sluice.metadata.api.fields.SummaryView", "api-summary"),
    route("sources/<slug:code>/schema", "sluice.metadata.api.fields.SchemaView", "api-schema"),
    route("search", "sluice.metadata.api.search.SearchView", "api-search"),
    route("dify/retrieval", "sluice.metadata.api.dify.RetrievalView", "api-dify"),
    route("documents/export", "sluice.metadata.api.export.ExportView", "api-export"),
]
