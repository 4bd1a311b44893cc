from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluice.ingestion.api.base import TenantView, extend_schema
from sluice.ingestion.api.documents import DocumentSerializer, describe
from sluice.ingestion.api.endpoints.documents import Choice
from sluice.ingestion.errors import Invalid
from sluice.ingestion.queue import actions
from sluice.ingestion.queue.counts import counts


class SelectionSerializer(Choice):
    """Documents must meet everything that is given. With nothing, all are chosen."""

    ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=1000)


class ActedSerializer(serializers.Serializer[Any]):
    acted = serializers.IntegerField()
    skipped = serializers.IntegerField(help_text="Chosen, but in a state that doesn't allow it.")


class CountsSerializer(serializers.Serializer[Any]):
    waiting = serializers.IntegerField()
    running = serializers.IntegerField()
    paused = serializers.IntegerField()
    failed = serializers.IntegerField()
    cancelled = serializers.IntegerField()
    completed = serializers.IntegerField()


class QueueView(TenantView):
    @extend_schema(
        operation_id="count_queue",
        summary="Count the documents in each state",
        tags=["queue"],
        responses={200: CountsSerializer},
    )
    def get(self, request: Request) -> Response:
        return Response(counts(self.tenant, scope=self.scope))


def _action_view(action: str, summary: str) -> type[TenantView]:
    class ActionView(TenantView):
        @extend_schema(
            operation_id=f"{action}_document",
            summary=summary,
            description="409 in a state that doesn't allow it.",
            tags=["queue"],
            request=None,
            responses={200: DocumentSerializer},
        )
        def post(self, request: Request, id: str) -> Response:
            return Response(describe(getattr(actions, action)(self.tenant, id, scope=self.scope)))

    return ActionView


def _bulk_view(action: str, summary: str) -> type[TenantView]:
    class BulkView(TenantView):
        @extend_schema(
            operation_id=f"{action}_documents",
            summary=summary,
            description="Choose them in the body or in the query.",
            tags=["queue"],
            parameters=[Choice],
            request=SelectionSerializer,
            responses={200: ActedSerializer},
        )
        def post(self, request: Request) -> Response:
            query, body = Choice.read(request.query_params), SelectionSerializer.read(request.data)
            for name in query.keys() & body.keys():
                if query[name] != body[name]:
                    raise Invalid(f"{name}: The query and the body disagree.", path=name)
            done = actions.act_on(self.tenant, action, scope=self.scope, **query | body)
            return Response({"acted": done.acted, "skipped": done.skipped})

    return BulkView


retry = _action_view("retry", "Queue a failed or cancelled document again")
pause = _action_view("pause", "Hold a document back")
resume = _action_view("resume", "Queue a paused document again")
cancel = _action_view("cancel", "Cancel a document, or dismiss its failure")
reindex = _action_view("reindex", "Parse and index a document again")

retry_many = _bulk_view("retry", "Retry the chosen documents")
pause_many = _bulk_view("pause", "Pause the chosen documents")
resume_many = _bulk_view("resume", "Resume the chosen documents")
cancel_many = _bulk_view("cancel", "Cancel the chosen documents")
reindex_many = _bulk_view("reindex", "Index the chosen documents again")
