"""The keys that documents have, and the fields that sources declare."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.strict import TextField
from sluice.metadata.api.documents import ValueCountSerializer
from sluice.metadata.filtering import MAX_FACET_LIMIT
from sluice.metadata.schemas import get_schema, set_schema
from sluice.metadata.summary import summarize
from sluice.metadata.values.dates import DATE_ORDERS
from sluice.metadata.values.fields import TYPES


class SummaryQuery(StrictSerializer):
    source = serializers.ListField(  # type: ignore[assignment]
        child=TextField(), required=False, help_text="A source's code. Repeat it for several."
    )
    values = serializers.IntegerField(
        default=10, min_value=0, max_value=MAX_FACET_LIMIT, help_text="How many of each key's."
    )


class KeySummarySerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    count = serializers.IntegerField(help_text="Documents that have a value.")
    types = serializers.DictField(child=serializers.IntegerField(), help_text="Documents by type.")
    min = serializers.JSONField(required=False, help_text="Of its numbers or its dates.")
    max = serializers.JSONField(required=False)
    values = ValueCountSerializer(many=True, help_text="The commonest.")


class SummarySerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    keys = KeySummarySerializer(many=True)


class DeclarationSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    type = serializers.ChoiceField(TYPES)
    description = serializers.CharField(required=False)
    values = serializers.ListField(required=False, help_text="Those that are allowed.")
    required = serializers.BooleanField(required=False)  # type: ignore[assignment]
    separators = serializers.ListField(child=serializers.CharField(), required=False)
    date_order = serializers.ChoiceField(DATE_ORDERS, required=False)


class SchemaSerializer(serializers.Serializer[Any]):
    """The declared fields, in two forms. `PUT` takes either member, or a JSON Schema itself."""

    fields = DeclarationSerializer(many=True, required=False)  # type: ignore[assignment]
    json_schema = serializers.DictField(required=False)


class MisfitSerializer(serializers.Serializer[Any]):
    document = serializers.UUIDField()
    key = serializers.CharField()
    message = serializers.CharField()


class ChangedSchemaSerializer(SchemaSerializer):
    misfit_count = serializers.IntegerField(help_text="Documents that break the new fields.")
    misfits = MisfitSerializer(many=True, help_text="The first 100 faults. No value is lost.")


class SchemaQuery(StrictSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Only report what would not fit.")


class SummaryView(TenantView):
    @extend_schema(
        operation_id="summarize_metadata",
        summary="Each key's types, count, range and commonest values",
        tags=["metadata"],
        parameters=[SummaryQuery],
        responses={200: SummarySerializer},
    )
    def get(self, request: Request) -> Response:
        asked = SummaryQuery.read(request.query_params)
        sources = asked.pop("source", None)
        return Response(summarize(self.tenant, sources=sources, scope=self.scope, **asked))


class SchemaView(TenantView):
    @extend_schema(
        operation_id="get_schema",
        summary="Read a source's declared fields",
        tags=["metadata"],
        responses={200: SchemaSerializer},
    )
    def get(self, request: Request, code: str) -> Response:
        schema = get_schema(self.tenant, code, scope=self.scope)
        return Response({"fields": schema.fields, "json_schema": schema.json_schema})

    @extend_schema(
        operation_id="set_schema",
        summary="Replace a source's declared fields",
        tags=["metadata"],
        parameters=[SchemaQuery],
        request=SchemaSerializer,
        responses={200: ChangedSchemaSerializer},
    )
    def put(self, request: Request, code: str) -> Response:
        asked = SchemaQuery.read(request.query_params)
        schema = set_schema(self.tenant, code, request.data, scope=self.scope, **asked)
        return Response(vars(schema) | {"json_schema": schema.json_schema})
