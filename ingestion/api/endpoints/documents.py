from collections.abc import Sequence
from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion import documents
from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.bodies import JsonParser, MergePatchParser
from sluice.ingestion.api.documents import (
    CauseSerializer,
    DocumentSerializer,
    cause,
    describe,
    describe_many,
    instant,
)
from sluice.ingestion.api.paging import PageQuery, page, page_serializer
from sluice.ingestion.api.strict import ObjectField, TextField
from sluice.ingestion.downloads import attachment
from sluice.ingestion.models import Attempt, Passage, State
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID, MAX_NAME


class Choice(StrictSerializer):
    """Documents must meet everything that is given."""

    status = serializers.ChoiceField([*State.values, "running"], required=False)
    source = serializers.SlugField(required=False, max_length=64)  # type: ignore[assignment]
    error = TextField(required=False, max_length=50, help_text="An error's code.")
    external_id = TextField(required=False, max_length=MAX_EXTERNAL_ID)


class DocumentsQuery(Choice, PageQuery):
    pass


class DocumentChangeSerializer(StrictSerializer):
    name = TextField(required=False, max_length=MAX_NAME)
    enabled = serializers.BooleanField(required=False)
    metadata = ObjectField(required=False, help_text="A merge patch: null removes a key.")


class PassageSerializer(serializers.Serializer[Any]):
    ordinal = serializers.IntegerField(help_text="Counts from 0.")
    text = serializers.CharField()
    start = serializers.IntegerField(help_text="An offset in the parsed text.")
    end = serializers.IntegerField()
    page = serializers.IntegerField(allow_null=True, help_text="Or slide, or sheet.")
    headings = serializers.ListField(child=serializers.CharField())


class AttemptSerializer(serializers.Serializer[Any]):
    outcome = serializers.ChoiceField(Attempt.Outcome.values)
    error = CauseSerializer(allow_null=True)
    seconds = serializers.DictField(child=serializers.FloatField(), help_text="By stage.")
    started_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField()


class DocumentsView(TenantView):
    @extend_schema(
        operation_id="list_documents",
        summary="List documents, oldest first",
        tags=["documents"],
        parameters=[DocumentsQuery],
        responses={200: page_serializer(DocumentSerializer)},
    )
    def get(self, request: Request) -> Response:
        query = DocumentsQuery.read(request.query_params)
        choice = {name: value for name, value in query.items() if name not in ("limit", "cursor")}
        return Response(
            page(
                query,
                lambda after, limit: documents.list_documents(
                    self.tenant, after=after, limit=limit, scope=self.scope, **choice
                ),
                lambda document: document.number,
                describe_many,
            )
        )


class DocumentView(TenantView):
    parser_classes = (JsonParser, MergePatchParser)

    @extend_schema(
        operation_id="get_document",
        summary="Read a document and its status",
        tags=["documents"],
        responses={200: DocumentSerializer},
    )
    def get(self, request: Request, id: str) -> Response:
        return Response(describe(documents.get_document(self.tenant, id, scope=self.scope)))

    @extend_schema(
        operation_id="change_document",
        summary="Rename, enable or disable a document, or change its metadata",
        description="Nothing is parsed or embedded again.",
        tags=["documents"],
        request=DocumentChangeSerializer,
        responses={200: DocumentSerializer},
    )
    def patch(self, request: Request, id: str) -> Response:
        fields = DocumentChangeSerializer.read(request.data)
        return Response(describe(documents.update(self.tenant, id, scope=self.scope, **fields)))

    @extend_schema(
        operation_id="delete_document",
        summary="Delete a document",
        tags=["documents"],
        responses={204: None},
    )
    def delete(self, request: Request, id: str) -> Response:
        documents.delete(self.tenant, id, scope=self.scope)
        return Response(status=204)


class PassagesView(TenantView):
    @extend_schema(
        operation_id="list_passages",
        summary="List the passages of the version that is searchable",
        tags=["documents"],
        parameters=[PageQuery],
        responses={200: page_serializer(PassageSerializer)},
    )
    def get(self, request: Request, id: str) -> Response:
        query = PageQuery.read(request.query_params)
        return Response(
            page(
                query,
                lambda after, limit: self._passages(id, after, limit),
                lambda passage: passage["ordinal"] + 1,
                list,
            )
        )

    def _passages(self, id: str, after: int, limit: int) -> list[Any]:
        rows = Passage.objects.filter(ordinal__gte=after).order_by("ordinal")
        shown = rows.values(*PassageSerializer._declared_fields)
        tried = None
        # Finding none may mean that a worker has just published, and dropped this version.
        while version := documents.get_document(self.tenant, id, scope=self.scope).published_id:
            if version == tried:
                break
            if found := list(shown.filter(version=version)[:limit]):
                return found
            tried = version
        return []


class AttemptsView(TenantView):
    @extend_schema(
        operation_id="list_attempts",
        summary="List every try at processing a document, oldest first",
        tags=["documents"],
        parameters=[PageQuery],
        responses={200: page_serializer(AttemptSerializer)},
    )
    def get(self, request: Request, id: str) -> Response:
        query = PageQuery.read(request.query_params)
        document = documents.get_document(self.tenant, id, scope=self.scope)
        rows = Attempt.objects.filter(document=document).defer("traceback").order_by("pk")
        return Response(
            page(
                query,
                lambda after, limit: list(rows.filter(pk__gt=after)[:limit]),
                lambda attempt: attempt.pk,
                _describe_attempts,
            )
        )


def _describe_attempts(attempts: Sequence[Attempt]) -> list[dict[str, Any]]:
    return [
        {
            "outcome": attempt.outcome,
            "error": cause(attempt.error_code, attempt.error_message),
            "seconds": attempt.seconds,
            "started_at": instant(attempt.started_at),
            "finished_at": instant(attempt.finished_at),
        }
        for attempt in attempts
    ]


class FileView(TenantView):
    @extend_schema(
        operation_id="download_document",
        summary="Download the content submitted last",
        tags=["documents"],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: str) -> FileResponse:
        return attachment(documents.get_document(self.tenant, id, scope=self.scope))
