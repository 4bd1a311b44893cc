"""What Sluice raises. Each error has a stable `code` and a `message` written for the user."""

from typing import Any


class SluiceError(Exception):
    status = 400
    code = "error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        path: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.path = path
        self.retry_after = retry_after

    def as_dict(self) -> dict[str, Any]:
        described = {"code": self.code, "message": self.message}
        return described | {"path": self.path} if self.path else described


class Invalid(SluiceError):
    """The input is wrong; `path` says where."""

    code = "invalid"


class Forbidden(SluiceError):
    status = 403
    code = "forbidden"


class QuotaExceeded(Forbidden):
    code = "over_quota"


class NotFound(SluiceError):
    """It doesn't exist, or is another tenant's, or lies outside the scope."""

    status = 404
    code = "not_found"


class Conflict(SluiceError):
    status = 409
    code = "conflict"


class TooLarge(SluiceError):
    status = 413
    code = "too_large"


class BacklogFull(SluiceError):
    status = 429
    code = "backlog_full"


class Unavailable(SluiceError):
    """Something that Sluice needs is down or behind; the same call may work later."""

    status = 503
    code = "unavailable"


class ProcessingError(SluiceError):
    """Why a document could not be processed. A fault that isn't `permanent` is tried again."""

    status = 503

    def __init__(
        self, message: str, *, code: str, permanent: bool = True, retry_after: float | None = None
    ) -> None:
        super().__init__(message, code=code, retry_after=retry_after)
        self.permanent = permanent
