"""`POST search`."""

from typing import Any

from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import TenantView, extend_schema
from sluice.ingestion.api.faults import ErrorSerializer
from sluice.ingestion.api.strict import StrictSerializer, TextField
from sluice.metadata.api.filters import FilterField
from sluice.metadata.search import search
from sluice.metadata.search.options import FILTER_MODES, MAX_LIMIT, MAX_QUERY, MODES
from sluice.metadata.search.results import Result


class SearchSerializer(StrictSerializer):
    query = TextField(max_length=MAX_QUERY, help_text="Plain text. No character is syntax.")
    filter = FilterField()
    sources = serializers.ListField(child=TextField(), required=False, allow_null=True)
    mode = serializers.ChoiceField(MODES, required=False, help_text="`hybrid` by default.")
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, required=False)
    min_score = serializers.FloatField(
        min_value=0, max_value=1, required=False, help_text="0.5 keeps what is clearly relevant."
    )
    group_by_document = serializers.BooleanField(
        required=False, help_text="One result for each document: its best passage."
    )
    filter_mode = serializers.ChoiceField(
        FILTER_MODES, required=False, help_text="Whether a model writes a filter from the query."
    )
    keys = serializers.ListField(
        required=False, allow_null=True, help_text="For `semi_auto`: keys, or `{key, op}`."
    )


class FoundDocumentSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    source = serializers.CharField()  # type: ignore[assignment]
    external_id = serializers.CharField(allow_null=True)
    name = serializers.CharField()
    metadata = serializers.DictField()


class HighlightSerializer(serializers.Serializer[Any]):
    """A match in `text`, counted in Unicode code points."""

    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField()


class FoundPassageSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    score = serializers.FloatField(min_value=0, max_value=1)
    ordinal = serializers.IntegerField(help_text="Its place in the document, from 0.")
    page = serializers.IntegerField(allow_null=True)
    headings = serializers.ListField(child=serializers.CharField())
    highlights = HighlightSerializer(many=True)


class ResultSerializer(FoundPassageSerializer):
    document = FoundDocumentSerializer()
    others = serializers.ListField(
        child=FoundPassageSerializer(), help_text="If grouped, the document's next best passages."
    )


class ResultsSerializer(serializers.Serializer[Any]):
    results = ResultSerializer(many=True)
    mode = serializers.ChoiceField(MODES, help_text="As applied; `warnings` says why it differs.")
    filter = serializers.DictField(allow_null=True, help_text="Yours, and the one from the query.")
    warnings = serializers.ListField(child=serializers.CharField())


class SearchView(TenantView):
    writes = False

    @extend_schema(
        operation_id="search",
        summary="Search passages",
        tags=["search"],
        request=SearchSerializer,
        responses={
            200: ResultsSerializer,
            502: OpenApiResponse(ErrorSerializer, "The model wrote no usable filter."),
        },
    )
    def post(self, request: Request) -> Response:
        found = search(self.tenant, scope=self.scope, **SearchSerializer.read(request.data))
        return Response(
            {
                "results": [_result(result) for result in found.results],
                "mode": found.mode,
                "filter": found.filter,
                "warnings": found.warnings,
            }
        )


def _result(result: Result) -> dict[str, Any]:
    document = result.document
    return _passage(result) | {
        "document": {
            "id": str(document.id),
            "source": document.source.code,
            "external_id": document.external_id,
            "name": document.name,
            "metadata": document.metadata,
        },
        "others": [_passage(other) for other in result.others],
    }


def _passage(result: Result) -> dict[str, Any]:
    return {
        "text": result.text,
        "score": result.score,
        "ordinal": result.ordinal,
        "page": result.page,
        "headings": result.headings,
        "highlights": [
            {"start": start, "end": end, "text": result.text[start:end]}
            for start, end in result.highlights
        ],
    }
