"""Who is calling: an API key, or a logged-in user whom the host maps to a tenant."""

from dataclasses import dataclass

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Forbidden, NotFound, SluiceError
from sluice.ingestion.models import ApiKey, Member, Tenant
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import find_key, get_tenant


class Unauthenticated(SluiceError):
    status = 401
    code = "unauthenticated"


@dataclass(frozen=True, kw_only=True)
class Access:
    """What the function named by `SLUICE["USER_ACCESS"]` returns. Only an operator may write."""

    tenant: Tenant | str
    role: str = Member.Role.VIEWER
    scope: Scope | None = None

    def __post_init__(self) -> None:
        if self.role not in Member.Role.values:
            raise ValueError(f"A role is 'viewer' or 'operator', not {self.role!r}.")


@dataclass(frozen=True, kw_only=True)
class Caller:
    tenant: Tenant
    scope: Scope | None
    may_write: bool
    identity: str  # whose requests are counted together
    requests_per_minute: int | None = None


def identify(request: HttpRequest) -> Caller:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    if scheme.lower() == "bearer" and secret.strip():
        return _key_holder(secret.strip())
    hook = conf().USER_ACCESS
    if hook and hasattr(request, "user") and request.user.is_authenticated:
        return _user(request, hook)
    raise Unauthenticated("Send an API key in the header 'Authorization: Bearer KEY'.")


def _key_holder(secret: str) -> Caller:
    key = find_key(secret)
    if key is None:
        raise Unauthenticated("This API key is unknown or has been revoked.", code="invalid_key")
    return Caller(
        tenant=key.tenant,
        scope=key.scope,
        may_write=key.access == ApiKey.Access.WRITE,
        identity=f"key:{key.digest[:24]}",
        requests_per_minute=key.requests_per_minute,
    )


def _user(request: HttpRequest, hook: str) -> Caller:
    _check_csrf(request)
    access = import_string(hook)(request)
    if access is None:
        raise Forbidden("You have no access to this API.")
    if not isinstance(access, Access):
        raise ImproperlyConfigured(f"{hook} must return an Access or None.")
    try:
        tenant = get_tenant(access.tenant)
    except NotFound:
        raise Forbidden("The tenant that you belong to doesn't exist.") from None
    return Caller(
        tenant=tenant,
        scope=access.scope,
        may_write=access.role == Member.Role.OPERATOR,
        identity=f"user:{tenant.uuid}:{request.user.pk}",
    )


class _CsrfCheck(CsrfViewMiddleware):
    def _reject(self, request: HttpRequest, reason: str) -> None:
        raise Forbidden(f"The CSRF check failed: {reason}", code="csrf_failed")


def _check_csrf(request: HttpRequest) -> None:
    def view(request: HttpRequest) -> HttpResponse:
        return HttpResponse()

    check = _CsrfCheck(view)
    check.process_request(request)
    check.process_view(request, view, (), {})
