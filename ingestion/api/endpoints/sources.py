from collections.abc import Sequence
from typing import Any

from django.db.models import Sum
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion import sources
from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.documents import instant
from sluice.ingestion.api.paging import PageQuery, page, page_serializer
from sluice.ingestion.api.strict import TextField
from sluice.ingestion.models import Source, Tally


class SourceChangeSerializer(StrictSerializer):
    name = TextField(required=False, allow_blank=True, max_length=200)
    chunk_size = serializers.IntegerField(
        required=False, min_value=50, max_value=20_000, help_text="Of a passage, in characters."
    )
    chunk_overlap = serializers.IntegerField(
        required=False, min_value=0, max_value=10_000, help_text="At most half of `chunk_size`."
    )


class NewSourceSerializer(SourceChangeSerializer):
    code = serializers.SlugField(max_length=64, trim_whitespace=False)


class SourceSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    name = serializers.CharField()
    kind = serializers.CharField(help_text="`upload`, or the connector that syncs it.")
    chunk_size = serializers.IntegerField()
    chunk_overlap = serializers.IntegerField()
    document_count = serializers.IntegerField(
        allow_null=True, help_text="Null if the caller's scope has a filter."
    )
    created_at = serializers.DateTimeField()


class _SourceView(TenantView):
    def describe(self, found: Sequence[Source]) -> list[dict[str, Any]]:
        # The totals would tell of documents outside the filter.
        hidden = self.scope is not None and self.scope.filter is not None
        tallies = Tally.objects.filter(source__in=[] if hidden else found)
        counts = dict(tallies.values_list("source").annotate(Sum("documents")))
        return [
            {
                "code": source.code,
                "name": source.name,
                "kind": source.kind,
                "chunk_size": source.chunk_size,
                "chunk_overlap": source.chunk_overlap,
                "document_count": None if hidden else int(counts.get(source.pk, 0)),
                "created_at": instant(source.created_at),
            }
            for source in found
        ]


class SourcesView(_SourceView):
    @extend_schema(
        operation_id="list_sources",
        summary="List the sources, oldest first",
        tags=["sources"],
        parameters=[PageQuery],
        responses={200: page_serializer(SourceSerializer)},
    )
    def get(self, request: Request) -> Response:
        visible = sources.visible_sources(self.tenant, scope=self.scope).order_by("pk")
        return Response(
            page(
                PageQuery.read(request.query_params),
                lambda after, limit: list(visible.filter(pk__gt=after)[:limit]),
                lambda source: source.pk,
                self.describe,
            )
        )

    @extend_schema(
        operation_id="create_source",
        summary="Create a source",
        tags=["sources"],
        request=NewSourceSerializer,
        responses={201: SourceSerializer},
    )
    def post(self, request: Request) -> Response:
        fields = NewSourceSerializer.read(request.data)
        source = sources.create_source(self.tenant, scope=self.scope, **fields)
        return Response(self.describe([source])[0], status=201)


class SourceView(_SourceView):
    @extend_schema(
        operation_id="get_source",
        summary="Read a source",
        tags=["sources"],
        responses={200: SourceSerializer},
    )
    def get(self, request: Request, code: str) -> Response:
        return Response(self.describe([sources.get_source(self.tenant, code, scope=self.scope)])[0])

    @extend_schema(
        operation_id="change_source",
        summary="Change a source",
        tags=["sources"],
        request=SourceChangeSerializer,
        responses={200: SourceSerializer},
    )
    def patch(self, request: Request, code: str) -> Response:
        fields = SourceChangeSerializer.read(request.data)
        source = sources.change_source(self.tenant, code, scope=self.scope, **fields)
        return Response(self.describe([source])[0])

    @extend_schema(
        operation_id="delete_source",
        summary="Delete a source with all its documents",
        tags=["sources"],
        responses={204: None},
    )
    def delete(self, request: Request, code: str) -> Response:
        sources.delete_source(self.tenant, code, scope=self.scope)
        return Response(status=204)
