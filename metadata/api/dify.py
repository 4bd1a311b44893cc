"""Dify's External Knowledge API."""

import re
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import TenantView, extend_schema
from sluice.ingestion.api.strict import ObjectField, TextField
from sluice.ingestion.errors import SluiceError
from sluice.ingestion.sources import get_source
from sluice.metadata.search import search
from sluice.metadata.search.options import MAX_LIMIT, MAX_QUERY
from sluice.metadata.search.results import Result

# Our code: Dify's status and code. Any other error has its status as its code.
ERRORS = {"unauthenticated": (403, 1001), "invalid_key": (403, 1002), "not_found": (404, 2001)}


class RetrievalSettingSerializer(serializers.Serializer[Any]):
    top_k = serializers.IntegerField(min_value=1, required=False, allow_null=True)
    score_threshold = serializers.FloatField(
        min_value=0, max_value=1, required=False, allow_null=True
    )


class RetrievalSerializer(serializers.Serializer[Any]):
    """Other members are ignored."""

    knowledge_id = serializers.CharField(help_text="A source's code.")
    query = TextField(allow_blank=True)
    retrieval_setting = RetrievalSettingSerializer(required=False, allow_null=True)
    metadata_condition = ObjectField(required=False, allow_null=True)


class RecordSerializer(serializers.Serializer[Any]):
    content = serializers.CharField()
    score = serializers.FloatField(min_value=0, max_value=1)
    title = serializers.CharField()
    metadata = serializers.DictField()


class RecordsSerializer(serializers.Serializer[Any]):
    records = RecordSerializer(many=True)


class DifyErrorSerializer(serializers.Serializer[Any]):
    error_code = serializers.IntegerField()
    error_msg = serializers.CharField()


class RetrievalView(TenantView):
    writes = False
    error_serializer = DifyErrorSerializer

    @extend_schema(
        operation_id="dify_retrieval",
        summary="Search as an external knowledge base of Dify",
        tags=["search"],
        request=RetrievalSerializer,
        also_accepts={"type": "object", "maxProperties": 0, "title": "Dify's trial of the key"},
        responses={200: RecordsSerializer},
    )
    def post(self, request: Request) -> Response:
        if request.data == {}:  # Dify is trying the address and the key
            return Response({"records": []})
        body = RetrievalSerializer(data=request.data)
        body.is_valid(raise_exception=True)
        asked = body.validated_data
        source = get_source(self.tenant, asked["knowledge_id"], scope=self.scope)
        # A workflow passes on whatever its user typed, and has no way to shorten it.
        if not (query := asked["query"].strip()[:MAX_QUERY]):
            return Response({"records": []})
        setting = asked.get("retrieval_setting") or {}
        found = search(
            self.tenant,
            query,
            sources=[source.code],
            filter=asked.get("metadata_condition") or None,
            limit=min(setting.get("top_k") or 10, MAX_LIMIT),
            min_score=setting.get("score_threshold") or 0,
            scope=self.scope,
        )
        return Response({"records": [_record(result) for result in found.results]})

    def error_response(self, error: SluiceError) -> Response:
        status, code = ERRORS.get(error.code, (error.status, error.status))
        message = re.sub(r"^filter\b", "metadata_condition", error.message)
        return Response({"error_code": code, "error_msg": message}, status=status)


def _record(result: Result) -> dict[str, Any]:
    document = result.document
    place = {"page": result.page, "headings": result.headings}
    return {
        "content": result.text,
        "score": result.score,
        "title": document.name,
        "metadata": {key: value for key, value in place.items() if value}
        | document.metadata
        | {"document_id": str(document.id)},
    }
