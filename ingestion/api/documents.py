"""How the API shows a document."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.db.models import prefetch_related_objects
from django.utils import timezone
from rest_framework import serializers

from sluice.ingestion.models import Document, State
from sluice.ingestion.queue.counts import places


class CauseSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    message = serializers.CharField()


class DocumentSerializer(serializers.Serializer[Any]):
    """A document, with its place in the queue."""

    # This only describes: `describe_many` builds the same members twenty times faster.
    id = serializers.UUIDField()
    source = serializers.CharField()  # type: ignore[assignment]
    external_id = serializers.CharField(allow_null=True)
    name = serializers.CharField()
    metadata = serializers.DictField()
    enabled = serializers.BooleanField(help_text="A disabled document is left out of searches.")
    media_type = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")
    status = serializers.ChoiceField(State.values)
    attempts = serializers.IntegerField(help_text="How often it has become failed.")
    error = CauseSerializer(allow_null=True, help_text="Why it failed, or is backing off.")
    warnings = serializers.ListField(child=serializers.CharField())
    file_properties = serializers.DictField(help_text="The title, author, date and pages found.")
    passage_count = serializers.IntegerField(help_text="Of the version that is searchable.")
    position = serializers.IntegerField(allow_null=True, help_text="In line, while it waits.")
    progress = serializers.FloatField(help_text="From 0 to 1.")
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    queued_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    retry_at = serializers.DateTimeField(allow_null=True, help_text="While it is backing off.")


def describe_many(documents: Iterable[Document]) -> list[dict[str, Any]]:
    """Plain JSON, in order. With `source` and `status` loaded, this takes one query at most."""
    documents = list(documents)
    bare = [
        each for each in documents if not {"source", "status"} <= each._state.fields_cache.keys()
    ]
    prefetch_related_objects(bare, "source", "status")
    waiting = [each.status for each in documents if each.status.state == State.WAITING]
    line = places(waiting) if waiting else {}
    return [_describe(each, line.get(each.id)) for each in documents]


def describe(document: Document) -> dict[str, Any]:
    return describe_many([document])[0]


def _describe(document: Document, position: int | None) -> dict[str, Any]:
    status = document.status
    return {
        "id": str(document.id),
        "source": document.source.code,
        "external_id": document.external_id,
        "name": document.name,
        "metadata": document.metadata,
        "enabled": document.enabled,
        "media_type": document.media_type,
        "size": document.size,
        "status": str(status.state),
        "attempts": status.attempts,
        "error": cause(status.error_code, status.error_message),
        "warnings": document.warnings,
        "file_properties": document.file_properties,
        "passage_count": document.passage_count,
        "position": position,
        "progress": status.progress,
        "created_at": instant(document.created_at),
        "updated_at": instant(document.updated_at),
        "queued_at": instant(status.queued_at),
        "started_at": instant(status.started_at),
        "finished_at": instant(status.finished_at),
        "retry_at": instant(status.not_before),
    }


def cause(code: str, message: str) -> dict[str, str] | None:
    return {"code": code, "message": message} if code else None


def instant(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    if moment.tzinfo is None:  # the site has `USE_TZ` off
        moment = timezone.make_aware(moment)
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"
