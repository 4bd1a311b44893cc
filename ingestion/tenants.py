"""Tenants and their API keys."""

import secrets
from hashlib import sha256
from typing import Any

from django.utils import timezone

from sluice.ingestion import files, rows, scopes, signals
from sluice.ingestion.cleaning import clean
from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import ApiKey, Plan, Tenant
from sluice.ingestion.plans import plan_of as plan_of
from sluice.ingestion.prepared import prepared
from sluice.ingestion.protection import check_deletable
from sluice.ingestion.removal import erase, remove_some
from sluice.ingestion.validation import save_checked
from sluice.ingestion.writing import writing

TENANT_FIELDS = ("slug", "name", "plan", "weight", "concurrency", "paused")
KEY_FIELDS = ("name", "access", "scope_sources", "scope_filter", "requests_per_minute")

_tenants = prepared(lambda slug: Tenant.objects.filter(slug=slug))
_keys = prepared(
    lambda digest: ApiKey.objects.select_related("tenant").filter(digest=digest, revoked_at=None)
)


def get_tenant(tenant: Tenant | str) -> Tenant:
    if isinstance(tenant, Tenant):
        return tenant
    if found := _tenants(slug := clean(str(tenant))):
        return found[0]
    raise NotFound(f"There is no tenant '{slug}'.")


def create_tenant(slug: str, **fields: Any) -> Tenant:
    """`plan` is a Plan or its name."""
    return save_checked(Tenant(), _with_plan(fields) | {"slug": slug}, TENANT_FIELDS)


def change_tenant(tenant: Tenant | str, **fields: Any) -> Tenant:
    """The change applies to the backlog too."""
    tenant = get_tenant(tenant)
    with writing(tenant) as write:
        save_checked(write.tenant, _with_plan(fields), TENANT_FIELDS)
        if write.ledger.active:
            write.wake()
    tenant.refresh_from_db()
    return tenant


def _with_plan(fields: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(name := fields.get("plan"), str):
        return fields
    try:
        return fields | {"plan": Plan.objects.get(name=clean(name))}
    except Plan.DoesNotExist:
        raise NotFound(f"There is no plan '{clean(name)}'.", path="plan") from None


def pause_tenant(tenant: Tenant | str) -> Tenant:
    """Submissions are still accepted. What is running stops at the end of its slice."""
    return change_tenant(tenant, paused=True)


def resume_tenant(tenant: Tenant | str) -> Tenant:
    return change_tenant(tenant, paused=False)


def delete_tenant(tenant: Tenant | str) -> None:
    """Removes its rows, files and index, in steps. If it is interrupted, call it again."""
    check_deletable(get_tenant(tenant))
    tenant = pause_tenant(tenant)
    while True:
        with writing(tenant) as write:
            if not remove_some(write):
                erase(Tenant.objects.filter(pk=tenant.pk))
                files.discard([files.folder_of(tenant)])
                write.after(lambda: signals.tenant_deleted.send_robust(Tenant, tenant=tenant))
                return


def create_key(tenant: Tenant | str, **fields: Any) -> tuple[ApiKey, str]:
    """The key and its secret, which is not stored and can't be shown again."""
    secret = f"sluice_{secrets.token_hex(24)}"
    key = ApiKey(tenant=get_tenant(tenant), prefix=secret[:13], digest=_digest(secret))
    with rows.atomic():
        save_checked(key, fields, KEY_FIELDS)
        scopes.matcher(key.tenant, key.scope)  # refuses a scope that is unfit
    return key, secret


def revoke_key(key: ApiKey) -> None:
    key.revoked_at = key.revoked_at or timezone.now()
    key.save(update_fields=["revoked_at"])


def find_key(secret: str) -> ApiKey | None:
    return next(iter(_keys(_digest(secret))), None)


def _digest(secret: str) -> str:
    # A secret of 192 random bits needs neither a salt nor a slow hash.
    return sha256(clean(secret).encode()).hexdigest()
