"""What a member of staff may see and do, for the admin and the dashboard alike."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.module_loading import import_string

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Forbidden
from sluice.ingestion.models import Member, Tenant

if TYPE_CHECKING:
    from django.contrib.admin import AdminSite

M = TypeVar("M", bound=Model)


class Staff:
    """A user's rights. Where a method takes a tenant, its primary key will do."""

    def __init__(self, user: Any) -> None:
        self.user = user
        self.is_superuser = bool(user.is_active and getattr(user, "is_superuser", False))

    @cached_property
    def roles(self) -> dict[int, str]:
        """The user's role in each tenant that they are a member of."""
        if not self.user.is_active:
            return {}
        return dict(Member.objects.filter(user_id=self.user.pk).values_list("tenant_id", "role"))

    @property
    def sees_all(self) -> bool:
        return self._has("view_all_tenants")

    @property
    def sees_tracebacks(self) -> bool:
        return self.is_superuser

    def sees(self, tenant: Tenant | int) -> bool:
        return self.sees_all or _key(tenant) in self.roles

    def may_act(self, tenant: Tenant | int) -> bool:
        return self.is_superuser or self.roles.get(_key(tenant)) == Member.Role.OPERATOR

    def may_read(self, tenant: Tenant | int) -> bool:
        """Content is files, passages, metadata and search results. Names and states are not."""
        return self._reads_all or _key(tenant) in self.roles

    def check_may_act(self, tenant: Tenant | int) -> None:
        if not self.may_act(tenant):
            raise Forbidden("Only this tenant's operators can do that.")

    def tenants(self) -> QuerySet[Tenant]:
        return self.visible(Tenant.objects.all(), "pk")

    def visible(self, rows: QuerySet[M], field: str = "tenant") -> QuerySet[M]:
        """The rows whose tenant, reached through `field`, the user sees."""
        return rows if self.sees_all else _within(rows, field, self.roles)

    def readable(self, rows: QuerySet[M], field: str = "tenant") -> QuerySet[M]:
        return rows if self._reads_all else _within(rows, field, self.roles)

    def operable(self, rows: QuerySet[M], field: str = "tenant") -> QuerySet[M]:
        if self.is_superuser:
            return rows
        return _within(rows, field, filter(self.may_act, self.roles))

    def log(self, records: Model | Iterable[Model], message: str, action: str = "change") -> None:
        """Write to the admin's log, in one query. `action` is "add", "change" or "delete"."""
        from django.contrib.admin.models import ADDITION, CHANGE, DELETION, LogEntry

        flag = {"add": ADDITION, "change": CHANGE, "delete": DELETION}[action]
        rows: Any = [records] if isinstance(records, Model) else list(records)
        if rows:
            LogEntry.objects.log_actions(self.user.pk, rows, flag, str(message))

    @property
    def _reads_all(self) -> bool:
        return self.sees_all and self._has("read_content")

    def _has(self, permission: str) -> bool:
        return self.is_superuser or bool(self.user.has_perm(f"sluice_ingestion.{permission}"))


def staff_of(request: HttpRequest) -> Staff:
    """The rights of the request's user, whose memberships are read once a request."""
    staff: Staff = request.__dict__.setdefault("_sluice_staff", Staff(request.user))
    return staff


def admin_site() -> "AdminSite":
    try:
        site: AdminSite = import_string(conf().ADMIN_SITE)
    except ImportError as error:  # the admin loads before any system check could say so
        raise ImproperlyConfigured(
            f"SLUICE['ADMIN_SITE'] must be the dotted path of an AdminSite instance: {error}"
        ) from error
    return site


def _key(tenant: Tenant | int) -> int:
    return tenant.pk if isinstance(tenant, Tenant) else tenant


def _within(rows: QuerySet[M], field: str, tenants: Iterable[int]) -> QuerySet[M]:
    return rows.filter(**{f"{field}__in": list(tenants)})
