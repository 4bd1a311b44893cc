from dashboard.views import home
from django.urls import include, path

from shop.office import site

urlpatterns = [
    path("", home, name="dashboard"),
    path("office/", site.urls),
    path("tools/knowledge/", include("sluice.urls")),
]
