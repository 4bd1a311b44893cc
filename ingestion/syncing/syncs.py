"""Sets up a synced source, asks for a run, and says how it stands."""

from collections.abc import Mapping
from typing import Any

from django.views.decorators.debug import sensitive_variables

from sluice.ingestion import rows
from sluice.ingestion.errors import Forbidden, Invalid, NotFound
from sluice.ingestion.models import Source, Sync, Tenant
from sluice.ingestion.models.documents import UPLOAD
from sluice.ingestion.scopes import Scope
from sluice.ingestion.sources import get_source
from sluice.ingestion.syncing.connectors import connector_class
from sluice.ingestion.tenants import get_tenant
from sluice.ingestion.writing import Write, writing

COUNTS = ("created", "replaced", "metadata_updated", "unchanged", "deleted", "failed")
MAX_MINUTES = 366 * 24 * 60
MAX_SECRET = 10_000


def get_sync(tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None) -> Sync:
    source = _whole_source(tenant, source, scope)
    sync = _stored(source)
    if sync is None:
        raise NotFound(f"The source {source} is not synced.")
    return sync


def _stored(source: Source) -> Sync | None:
    return Sync.objects.select_related("source", "tenant").filter(source=source).first()


def _whole_source(tenant: Tenant | str, source: Source | str, scope: Scope | None) -> Source:
    source = get_source(tenant, source, scope=scope)
    if scope and scope.filter is not None:
        raise Forbidden(
            "A sync concerns the whole source, and your scope has a filter.", code="outside_scope"
        )
    return source


@sensitive_variables()
def set_sync(
    tenant: Tenant | str,
    source: Source | str,
    *,
    kind: str,
    options: Mapping[str, Any],
    secret: str | None = None,
    every_minutes: int | None = None,
    trusted: bool = False,
    scope: Scope | None = None,
) -> Sync:
    """Makes or replaces the source's sync, and queues a run. With no `secret`, the old one stays.

    `trusted` is for those who run the site, who may choose a folder under a shared root.
    """
    tenant = get_tenant(tenant)
    source = _whole_source(tenant, source, scope)
    if scope and scope.sources is not None:
        # It could point its own source at the folder of one that it may not see.
        raise Forbidden("Only a caller without a scope can set up a sync.", code="outside_scope")
    connector = connector_class(kind)
    _check_shapes(options, secret, every_minutes)
    for name in options:
        if name not in connector.option_names:
            raise Invalid(f"A {kind} sync has no option {name!r}.", path=f"options.{name}")

    with writing(tenant) as write:
        old = _stored(source)
        if old and old.source.kind != kind:
            old.delete()
            old = None
        sync = old or Sync(source=source, tenant=tenant)
        secret = (secret or "").strip() or sync.secret
        if not old or (options, secret) != (sync.options, sync.secret):
            sync.options = dict(connector(tenant, options, secret).check(trusted=trusted))
            sync.secret = secret
            # A worker in the middle of the old run finds its number gone, and stops.
            sync.run, sync.phase = sync.run + 1, ""
        sync.every_minutes = every_minutes
        _ask(sync, write)
        settled = ["options", "secret", "run", "phase", "every_minutes", "due_at", "again"]
        sync.save(update_fields=settled if old else None)
        Source.objects.filter(pk=source.pk).update(kind=kind)
        source.kind = sync.source.kind = kind
    return _after_inline(sync, write)


@sensitive_variables()
def _check_shapes(options: object, secret: object, every_minutes: object) -> None:
    if not isinstance(options, Mapping):
        raise Invalid("The options must be an object.", path="options")
    if secret is not None and not (
        isinstance(secret, str) and len(secret) <= MAX_SECRET and secret.strip().isprintable()
    ):
        raise Invalid("The secret must be one line of text.", path="secret")
    if every_minutes is not None and not (
        type(every_minutes) is int and 1 <= every_minutes <= MAX_MINUTES
    ):
        raise Invalid(f"Give whole minutes, from 1 to {MAX_MINUTES:,}.", path="every_minutes")


def sync_now(tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None) -> Sync:
    """Queues a run. If one is under way, one more follows it, however often this is called."""
    tenant = get_tenant(tenant)
    with writing(tenant) as write:
        sync = get_sync(tenant, source, scope=scope)
        _ask(sync, write)
        sync.save(update_fields=["due_at", "again"])
    return _after_inline(sync, write)


def _ask(sync: Sync, write: Write) -> None:
    write.wake()
    # During a run, `due_at` may be a wait that the service asked for.
    if sync.phase:
        sync.again = True
    else:
        sync.due_at = min(filter(None, [sync.due_at, write.now]))


def _after_inline(sync: Sync, write: Write) -> Sync:
    """A site without workers does the run at once."""
    if not write.inline:
        return sync
    from sluice.ingestion.queue.turns import drain

    drain()
    return get_sync(sync.tenant, sync.source)


def remove_sync(tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None) -> None:
    """Stops syncing, and forgets the secret. The documents stay."""
    tenant = get_tenant(tenant)
    with writing(tenant):
        sync = get_sync(tenant, source, scope=scope)
        Source.objects.filter(pk=sync.pk).update(kind=UPLOAD)
        sync.delete()


def describe_sync(sync: Sync) -> dict[str, Any]:
    """All that may be shown of it."""
    if sync.phase:
        state = "running"
    elif sync.due_at and sync.due_at <= rows.now():
        state = "waiting"
    else:
        state = "failed" if sync.error_code else "idle"
    error = {"code": sync.error_code, "message": sync.error_message}
    return {
        "kind": sync.source.kind,
        "options": sync.options,
        "has_secret": bool(sync.secret),
        "every_minutes": sync.every_minutes,
        "state": state,
        "next_at": sync.due_at,
        "started_at": sync.started_at,
        "finished_at": sync.finished_at,
        "succeeded_at": sync.succeeded_at,
        "counts": dict.fromkeys(COUNTS, 0) | sync.counts,
        "error": error if sync.error_code else None,
        "problems": sync.problems,
    }
