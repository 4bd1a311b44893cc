"""Saves and drops the local passage indexes. For a small tenant this loads nothing heavy."""

from typing import Any
from uuid import UUID

from django.dispatch import receiver

from sluice.ingestion import signals
from sluice.ingestion.models import Ledger, Tenant
from sluice.ingestion.prepared import prepared
from sluice.metadata.indexes import get_index

# The most changes, documents and passages that are left unsaved
TAIL = 500

_passages = prepared(lambda tenant: Ledger.objects.filter(pk=tenant).values_list("passages"))


def is_local() -> bool:
    """An index that has `find_passages` keeps the passages itself."""
    return not hasattr(get_index(), "find_passages")


@receiver(signals.feed_moved)
def follow(tenant: Tenant, by_worker: bool, tail: int = TAIL, **kwargs: Any) -> None:
    from sluice.metadata.feed import in_transaction
    from sluice.metadata.indexes.folders import folder_of

    if in_transaction() or not is_local():
        return
    [(passages,)] = _passages(tenant.pk) or [(0,)]
    if not passages:
        _drop(tenant.uuid)
    elif passages > TAIL or folder_of("passages", tenant.uuid).exists():
        from sluice.metadata.search.local.following import save_if_due

        save_if_due(tenant, passages, tail, by_worker=by_worker)


@receiver(signals.tenant_deleted)
def drop(tenant: Tenant, **kwargs: Any) -> None:
    _drop(tenant.uuid)


@receiver(signals.tidying)
def tidy(**kwargs: Any) -> None:
    """Saves even a short tail, before the feed is pruned from under it."""
    from sluice.metadata.indexes.folders import tenants_with

    for uuid in tenants_with("passages"):
        if tenant := Tenant.objects.filter(uuid=uuid).first():
            follow(tenant, by_worker=True, tail=0)
        else:
            _drop(uuid)


def rebuild(tenant: Tenant) -> None:
    """Reads every passage again. The old index answers until the new one is whole."""
    if is_local():
        from sluice.metadata.search.local.following import save

        save(tenant, anew=True)
        follow(tenant, by_worker=True)


def _drop(uuid: UUID) -> None:
    from sluice.metadata.indexes.folders import folder_of, remove

    remove(folder_of("passages", uuid))
