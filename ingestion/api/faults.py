"""Gives every failure of a request the one shape of `SluiceError`."""

import logging
from typing import Any

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, UnreadablePostError
from rest_framework import exceptions, serializers

from sluice.ingestion.api.strict import first_fault
from sluice.ingestion.errors import Forbidden, Invalid, NotFound, SluiceError, Unavailable

logger = logging.getLogger("sluice.api")


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Stable, for programs.")
    message = serializers.CharField(help_text="For people.")
    path = serializers.CharField(required=False, help_text="Where in the request the fault is.")


class MethodNotAllowed(SluiceError):
    status = 405
    code = "method_not_allowed"


class UnsupportedMediaType(SluiceError):
    status = 415
    code = "unsupported_media_type"


class InternalError(SluiceError):
    status = 500
    code = "internal_error"


def explain(error: Exception) -> SluiceError | None:
    """What to tell the caller, or None if the error is a bug."""
    match error:
        case SluiceError():
            return error
        case exceptions.ValidationError():
            return first_fault(error.detail)
        case exceptions.ParseError():
            return Invalid(str(error.detail))
        case SuspiciousOperation() | UnreadablePostError():
            return Invalid(f"The request can't be read: {error}")
        case Http404():
            return NotFound("Not found.")
        case PermissionDenied():
            return Forbidden("You have no access to this.")
        case OperationalError() | InterfaceError():
            logger.error("The database is unavailable", exc_info=error)
            return Unavailable("The database is busy or down. Try again shortly.", retry_after=1)
    return None
