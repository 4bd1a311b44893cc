from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion import syncing
from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.documents import CauseSerializer, instant
from sluice.ingestion.api.strict import ObjectField, TextField
from sluice.ingestion.models import Sync


class SyncSettingsSerializer(StrictSerializer):
    kind = TextField(max_length=32, help_text="`folder`, `notion`, or a connector of the site's.")
    options = ObjectField(default=dict, help_text="The connector's.")
    secret = TextField(
        required=False, max_length=4000, help_text="Never shown again. Kept if left out."
    )
    every_minutes = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=525_600,
        help_text="Without it, the sync runs only when asked.",
    )


class SkippedItemSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    message = serializers.CharField()


class SyncSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    options = serializers.DictField()
    has_secret = serializers.BooleanField()
    every_minutes = serializers.IntegerField(allow_null=True)
    state = serializers.ChoiceField(["idle", "waiting", "running", "failed"])
    next_at = serializers.DateTimeField(allow_null=True)
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    succeeded_at = serializers.DateTimeField(allow_null=True)
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="By outcome.")
    error = CauseSerializer(allow_null=True)
    problems = SkippedItemSerializer(many=True)


def _describe(sync: Sync) -> dict[str, Any]:
    return {
        name: instant(value) if name.endswith("_at") else value
        for name, value in syncing.describe_sync(sync).items()
    }


class SyncView(TenantView):
    @extend_schema(
        operation_id="get_sync",
        summary="Read a source's sync, and how its last run went",
        tags=["sources"],
        responses={200: SyncSerializer},
    )
    def get(self, request: Request, code: str) -> Response:
        return Response(_describe(syncing.get_sync(self.tenant, code, scope=self.scope)))

    @extend_schema(
        operation_id="set_sync",
        summary="Keep a source in step with a folder or a service, starting now",
        tags=["sources"],
        request=SyncSettingsSerializer,
        responses={200: SyncSerializer},
    )
    def put(self, request: Request, code: str) -> Response:
        fields = SyncSettingsSerializer.read(request.data)
        return Response(_describe(syncing.set_sync(self.tenant, code, scope=self.scope, **fields)))

    @extend_schema(
        operation_id="remove_sync",
        summary="Stop syncing a source, and keep its documents",
        tags=["sources"],
        responses={204: None},
    )
    def delete(self, request: Request, code: str) -> Response:
        syncing.remove_sync(self.tenant, code, scope=self.scope)
        return Response(status=204)


class RunView(TenantView):
    @extend_schema(
        operation_id="run_sync",
        summary="Queue a run of a source's sync",
        tags=["sources"],
        request=None,
        responses={202: SyncSerializer},
    )
    def post(self, request: Request, code: str) -> Response:
        sync = syncing.sync_now(self.tenant, code, scope=self.scope)
        return Response(_describe(sync), status=202)
