from typing import Any, ClassVar, Self
from uuid import uuid4

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.models.base import OwnerManager, PrimaryManager, Record
from sluice.ingestion.scopes import Scope

QUEUE = "sluice"
PRIORITY_QUEUE = "sluice-priority"
AT_LEAST_ONE = [MinValueValidator(1)]


class Plan(Record):
    """A tenant's share of the workers, and its quotas. An empty quota sets no limit."""

    name = models.SlugField(_("name"), unique=True)
    is_default = models.BooleanField(
        _("default"), default=False, help_text=_("Applies to tenants that have no plan.")
    )
    weight = models.PositiveIntegerField(_("weight"), default=1, validators=AT_LEAST_ONE)
    concurrency = models.PositiveIntegerField(_("concurrency"), default=1, validators=AT_LEAST_ONE)
    burst = models.BooleanField(
        _("burst"), default=True, help_text=_("May borrow workers that would otherwise idle.")
    )
    queue = models.CharField(_("RQ queue"), max_length=100, default=QUEUE)
    max_documents = models.PositiveBigIntegerField(_("documents"), null=True, blank=True)
    max_bytes = models.PositiveBigIntegerField(_("stored bytes"), null=True, blank=True)
    max_passages = models.PositiveBigIntegerField(_("passages"), null=True, blank=True)
    max_batch = models.PositiveIntegerField(_("batch size"), null=True, blank=True)
    max_backlog = models.PositiveBigIntegerField(_("waiting backlog"), null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=models.Q(is_default=True),
                name="sluice_one_default_plan",
                violation_error_message=_("Another plan is the default already."),
            ),
            models.CheckConstraint(
                condition=models.Q(weight__gte=1, concurrency__gte=1), name="sluice_plan_can_run"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Tenant(Record):
    slug = models.SlugField(_("slug"), max_length=64, unique=True)
    name = models.CharField(_("name"), max_length=200, blank=True)
    # Names the tenant's files and indexes: a slug can change, and an id can be used again.
    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, blank=True, related_name="tenants")
    weight = models.PositiveIntegerField(
        _("weight"),
        null=True,
        blank=True,
        validators=AT_LEAST_ONE,
        help_text=_("Overrides the plan's."),
    )
    concurrency = models.PositiveIntegerField(
        _("concurrency"),
        null=True,
        blank=True,
        validators=AT_LEAST_ONE,
        help_text=_("Overrides the plan's."),
    )
    paused = models.BooleanField(_("paused"), default=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    objects: ClassVar[PrimaryManager[Self]] = OwnerManager()

    class Meta:
        permissions = [
            ("view_all_tenants", "Can see every tenant's queue"),
            ("read_content", "Can read documents' content in every visible tenant"),
        ]

    def __str__(self) -> str:
        return self.slug

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        from sluice.ingestion.tenants import delete_tenant

        delete_tenant(self)
        return 1, {self._meta.label: 1}


class Member(Record):
    class Role(models.TextChoices):
        VIEWER = "viewer", _("Viewer")
        OPERATOR = "operator", _("Operator")

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="members")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="sluice_memberships"
    )
    role = models.CharField(_("role"), max_length=10, choices=Role, default=Role.VIEWER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="sluice_one_role")]

    def __str__(self) -> str:
        return f"{self.user} ({self.tenant})"


class ApiKey(Record):
    class Access(models.TextChoices):
        READ = "read", _("Read")
        WRITE = "write", _("Read and write")

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="keys")
    name = models.CharField(_("name"), max_length=200, blank=True)
    prefix = models.CharField(_("starts with"), max_length=16, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    access = models.CharField(_("access"), max_length=5, choices=Access, default=Access.WRITE)
    scope_sources = models.JSONField(_("scope: sources"), null=True, blank=True)
    scope_filter = models.JSONField(_("scope: filter"), null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(
        _("requests a minute"), null=True, blank=True, validators=AT_LEAST_ONE
    )
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)

    class Meta:
        verbose_name = _("API key")

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def scope(self) -> Scope | None:
        if self.scope_sources is None and self.scope_filter is None:
            return None
        return Scope(sources=self.scope_sources, filter=self.scope_filter)
