"""Filtering documents, and changing them by filter."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.documents import DocumentSerializer, describe_many
from sluice.ingestion.api.strict import ObjectField, TextField
from sluice.metadata import bulk, filtering
from sluice.metadata.api.filters import FilterField
from sluice.metadata.loading import with_statuses


class ChoiceSerializer(StrictSerializer):
    filter = FilterField()
    sources = serializers.ListField(
        child=TextField(), required=False, allow_null=True, max_length=10_000
    )


class FilterSerializer(ChoiceSerializer):
    order_by = TextField(
        required=False,
        allow_null=True,
        help_text="A key, or `-key` to descend. Without it, the oldest come first.",
    )
    limit = serializers.IntegerField(default=20, min_value=0, max_value=filtering.MAX_LIMIT)
    cursor = TextField(required=False, allow_null=True, help_text="`next` of the page before.")
    facets = serializers.ListField(
        child=TextField(),
        required=False,
        max_length=filtering.MAX_FACETS,
        help_text="Keys whose values are counted over all matching documents.",
    )
    facet_limit = serializers.IntegerField(
        default=100, min_value=1, max_value=filtering.MAX_FACET_LIMIT
    )


class ValueCountSerializer(serializers.Serializer[Any]):
    value = serializers.JSONField()
    count = serializers.IntegerField()


class FilteredSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(help_text="Exact, over all pages.")
    results = DocumentSerializer(many=True)
    next = serializers.CharField(allow_null=True)
    facets = serializers.DictField(child=ValueCountSerializer(many=True))
    warnings = serializers.ListField(child=serializers.CharField())


class BulkDeleteSerializer(ChoiceSerializer):
    all = serializers.BooleanField(default=False, help_text="Allows a filter without conditions.")
    dry_run = serializers.BooleanField(default=False)


class BulkUpdateSerializer(BulkDeleteSerializer):
    set = ObjectField(required=False, help_text="Keys and their new values.")
    unset = serializers.ListField(child=TextField(), required=False, max_length=10_000)
    add = ObjectField(required=False, help_text="Keys, and the values to add to their lists.")
    remove = ObjectField(required=False, help_text="Keys, and the values to take out of them.")


class BulkDeletedSerializer(serializers.Serializer[Any]):
    matched = serializers.IntegerField()


class BulkUpdatedSerializer(BulkDeletedSerializer):
    changed = serializers.IntegerField()


class FilterView(TenantView):
    writes = False

    @extend_schema(
        operation_id="filter_documents",
        summary="Find and count documents by their metadata",
        tags=["metadata"],
        request=FilterSerializer,
        responses={200: FilteredSerializer},
    )
    def post(self, request: Request) -> Response:
        asked = FilterSerializer.read(request.data)
        found = filtering.filter_documents(self.tenant, scope=self.scope, **asked)
        results = describe_many(with_statuses(self.tenant, found.results))
        return Response(vars(found) | {"results": results})


class UpdateView(TenantView):
    @extend_schema(
        operation_id="update_documents",
        summary="Change the metadata of the documents that match a filter",
        tags=["metadata"],
        request=BulkUpdateSerializer,
        responses={200: BulkUpdatedSerializer},
    )
    def post(self, request: Request) -> Response:
        asked = BulkUpdateSerializer.read(request.data)
        return Response(asdict(bulk.update_documents(self.tenant, scope=self.scope, **asked)))


class DeleteView(TenantView):
    @extend_schema(
        operation_id="delete_documents",
        summary="Delete the documents that match a filter",
        tags=["metadata"],
        request=BulkDeleteSerializer,
        responses={200: BulkDeletedSerializer},
    )
    def post(self, request: Request) -> Response:
        asked = BulkDeleteSerializer.read(request.data)
        return Response(asdict(bulk.delete_documents(self.tenant, scope=self.scope, **asked)))
