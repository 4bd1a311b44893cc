"""`POST documents/export`"""

import json
from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request

from sluice.ingestion.api.base import TenantView, extend_schema
from sluice.ingestion.api.strict import TextField
from sluice.metadata.api.documents import ChoiceSerializer
from sluice.metadata.export import MEDIA_TYPES, export_documents


class ExportSerializer(ChoiceSerializer):
    order_by = TextField(required=False, allow_null=True, help_text="A key, or `-key` to descend.")
    format = serializers.ChoiceField(list(MEDIA_TYPES), default="jsonl")


class ExportView(TenantView):
    writes = False

    @extend_schema(
        operation_id="export_documents",
        summary="Download all that a filter matches",
        tags=["metadata"],
        request=ExportSerializer,
        responses={(200, media_type): OpenApiTypes.BINARY for media_type in MEDIA_TYPES.values()},
    )
    def post(self, request: Request) -> StreamingHttpResponse:
        asked = ExportSerializer.read(request.data)
        export = export_documents(self.tenant, **asked, scope=self.scope)
        # Under ASGI, Django would read a plain iterator to its end before it sent a byte.
        is_async = isinstance(request._request, ASGIRequest)
        response = StreamingHttpResponse(
            _one_at_a_time(export.pieces) if is_async else export.pieces,
            content_type=f"{MEDIA_TYPES[asked['format']]}; charset=utf-8",
            headers={
                "Content-Disposition": f'attachment; filename="documents.{asked["format"]}"',
                "X-Content-Type-Options": "nosniff",
                "Sluice-Count": str(export.count),
            },
        )
        if export.warnings:
            response["Sluice-Warning"] = json.dumps(export.warnings[0])
        return response


async def _one_at_a_time(pieces: Iterator[str]) -> AsyncIterator[str]:
    advance = sync_to_async(lambda: next(pieces, None))
    while (piece := await advance()) is not None:
        yield piece
