from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.access import Unauthenticated
from sluice.ingestion.api.base import PublicView, extend_schema
from sluice.ingestion.conf import conf
from sluice.ingestion.staff import staff_of
from sluice.metadata.monitoring import metrics
from sluice.metadata.monitoring.health import PROBLEMS, health


class ProblemSerializer(serializers.Serializer[Any]):
    code = serializers.ChoiceField(list(PROBLEMS))
    message = serializers.CharField()


class HealthSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(["ok", "degraded", "down"])
    problems = ProblemSerializer(many=True)


class HealthView(PublicView):
    @extend_schema(
        operation_id="check_health",
        summary="Whether the site can serve",
        description="`degraded` means that it serves, but something that it needs is down.",
        tags=["reference"],
        responses={200: HealthSerializer, 503: HealthSerializer},
    )
    def get(self, request: Request) -> Response:
        found = health()
        problems = [{"code": code, "message": PROBLEMS[code]} for code in found.problems]
        status = 503 if found.status == "down" else 200
        return Response({"status": found.status, "problems": problems}, status=status)


class MetricsView(PublicView):
    @extend_schema(exclude=True)  # it is not for tenants
    def get(self, request: Request) -> HttpResponse:
        if not _may_see_all_tenants(request._request):
            raise Unauthenticated(
                "Send SLUICE['METRICS_TOKEN'] in the header 'Authorization: Bearer TOKEN'."
            )
        return HttpResponse(metrics.exposition(), metrics.CONTENT_TYPE)


def _may_see_all_tenants(request: HttpRequest) -> bool:
    token = conf().METRICS_TOKEN
    scheme, _, sent = request.headers.get("Authorization", "").partition(" ")
    if token and scheme.lower() == "bearer":
        return constant_time_compare(sent.strip(), token)
    return hasattr(request, "user") and staff_of(request).sees_all
