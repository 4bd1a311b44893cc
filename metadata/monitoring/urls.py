from sluice.ingestion.api.routing import route

urlpatterns = [
    route("health", "sluice.metadata.monitoring.views.HealthView", "api-health"),
    route("metrics", "sluice.metadata.monitoring.views.MetricsView", "api-metrics"),
]
