from collections.abc import Sequence
from typing import Any

from django.http import QueryDict
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion import submission
from sluice.ingestion.api.base import StrictSerializer, TenantView, extend_schema
from sluice.ingestion.api.bodies import JsonParser, read_json
from sluice.ingestion.api.documents import DocumentSerializer, describe, describe_many
from sluice.ingestion.api.faults import ErrorSerializer
from sluice.ingestion.api.strict import ObjectField, TextField
from sluice.ingestion.errors import Invalid, SluiceError
from sluice.ingestion.models import Document
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID, MAX_NAME


class TextSerializer(StrictSerializer):
    name = TextField(max_length=MAX_NAME, required=False)
    text = TextField(allow_blank=True)


class FileSerializer(StrictSerializer):
    name = TextField(max_length=MAX_NAME, required=False, help_text="By default, the file's.")
    file = serializers.FileField(allow_empty_file=True, use_url=False)


class NewTextSerializer(TextSerializer):
    name = TextField(max_length=MAX_NAME)
    external_id = TextField(
        max_length=MAX_EXTERNAL_ID,
        required=False,
        allow_null=True,
        help_text="Your id, unique in the source. Sending it again replaces that document.",
    )
    metadata = ObjectField(
        required=False, allow_null=True, help_text="Replaces the old, which is kept if left out."
    )


class NewFileSerializer(FileSerializer):
    external_id = TextField(max_length=MAX_EXTERNAL_ID, required=False, allow_blank=True)
    metadata = TextField(required=False, allow_blank=True, help_text="An object, as JSON text.")


class SubmissionQuery(StrictSerializer):
    partial = serializers.BooleanField(  # type: ignore[assignment]
        default=False, help_text="Accept a list's good items, and give an error for each bad one."
    )


class SubmittedSerializer(DocumentSerializer):
    """A document, and what the submission did to it."""

    outcome = serializers.ChoiceField(["created", "replaced", "metadata_updated", "unchanged"])


class RejectedSerializer(serializers.Serializer[Any]):
    outcome = serializers.ChoiceField(["rejected"])
    error = ErrorSerializer()


def _one_of(name: str, *choices: Any, many: bool = False) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(
        component_name=name, serializers=list(choices), resource_type_field_name=None, many=many
    )


class SubmittedListSerializer(serializers.Serializer[Any]):
    results = _one_of("ItemOutcome", SubmittedSerializer, RejectedSerializer, many=True)


class SubmissionView(TenantView):
    parser_classes = (JsonParser, MultiPartParser)

    @extend_schema(
        operation_id="submit_documents",
        summary="Submit a text, a file, or a list of up to 1,000 texts",
        tags=["documents"],
        parameters=[SubmissionQuery],
        request={
            "application/json": _one_of("Texts", NewTextSerializer, NewTextSerializer(many=True)),
            "multipart/form-data": NewFileSerializer,
        },
        also_accepts={"type": "array", "title": "With `partial`, a list that has bad items"},
        responses={202: _one_of("Submission", SubmittedSerializer, SubmittedListSerializer)},
    )
    def post(self, request: Request, code: str) -> Response:
        partial = SubmissionQuery.read(request.query_params)["partial"]
        sent = _sent(request)
        if isinstance(sent, list):
            results = self._submit_list(code, sent, partial)
            return Response({"results": _outcomes(results)}, status=202)
        fields = _upload(sent) if isinstance(sent, QueryDict) else NewTextSerializer.read(sent)
        document = submission.submit(self.tenant, code, scope=self.scope, **fields)
        return Response(_outcomes([document])[0], status=202)

    def _submit_list(
        self, code: str, sent: list[Any], partial: bool
    ) -> list[Document | SluiceError]:
        submission.check_count(sent)
        items, unread = [], {}
        for position, member in enumerate(sent):
            try:
                items.append(submission.Item(**NewTextSerializer.read(member, f"[{position}]")))
            except Invalid as error:
                if not partial:
                    raise
                unread[position] = error
        results = iter(
            submission.submit_many(self.tenant, code, items, partial=partial, scope=self.scope)
        )
        return [unread.get(position) or next(results) for position in range(len(sent))]


class ReplacementView(TenantView):
    parser_classes = (JsonParser, MultiPartParser)

    @extend_schema(
        operation_id="replace_document",
        summary="Give a document new content; the old stays searchable until it is indexed",
        tags=["documents"],
        request={"application/json": TextSerializer, "multipart/form-data": FileSerializer},
        responses={202: SubmittedSerializer},
    )
    def post(self, request: Request, id: str) -> Response:
        sent = _sent(request)
        fields = (FileSerializer if isinstance(sent, QueryDict) else TextSerializer).read(sent)
        document = submission.replace(self.tenant, id, scope=self.scope, **fields)
        return Response(describe(document) | {"outcome": document.outcome}, status=202)


def _sent(request: Request) -> Any:
    sent: Any = request.data
    if isinstance(sent, QueryDict) and "csrfmiddlewaretoken" in sent:  # a logged-in user's form
        sent._mutable = True  # a copy would copy the file too
        del sent["csrfmiddlewaretoken"]
    return sent


def _upload(form: QueryDict) -> dict[str, Any]:
    fields = NewFileSerializer.read(form)
    metadata = read_json(fields["metadata"], "metadata") if fields.get("metadata") else None
    if not isinstance(metadata, dict | None):
        raise Invalid("metadata: Expected an object, as JSON text.", path="metadata")
    return {
        "file": fields["file"],
        "name": fields.get("name", fields["file"].name),
        "external_id": fields.get("external_id") or None,
        "metadata": metadata,
    }


def _outcomes(results: Sequence[Document | SluiceError]) -> list[dict[str, Any]]:
    described = iter(describe_many(each for each in results if isinstance(each, Document)))
    return [
        next(described) | {"outcome": each.outcome}
        if isinstance(each, Document)
        else {"outcome": "rejected", "error": each.as_dict()}
        for each in results
    ]
