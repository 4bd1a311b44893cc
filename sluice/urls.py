"""Everything that Sluice serves: `path("", include("sluice.urls"))`, under any prefix."""

from django.urls import include, path

app_name = "sluice"
urlpatterns = [
    path("api/v1/", include("sluice.metadata.monitoring.urls")),
    path("api/v1/", include("sluice.metadata.api.urls")),
    path("api/v1/", include("sluice.ingestion.api.urls")),
    path("sources/", include("sluice.dashboard.urls")),
]
