"""Keeps the index in step with ingestion."""

from typing import Any

from django.dispatch import receiver

from sluice.ingestion import signals
from sluice.ingestion.models import Tenant
from sluice.ingestion.rows import chunks
from sluice.metadata.indexes import get_index


@receiver(signals.feed_moved)
def follow(tenant: Tenant, by_worker: bool, **kwargs: Any) -> None:
    get_index().follow(tenant, by_worker=by_worker)


@receiver(signals.tenant_deleted)
def drop(tenant: Tenant, **kwargs: Any) -> None:
    get_index().drop(tenant.uuid)


@receiver(signals.tidying)
def tidy(**kwargs: Any) -> None:
    index = get_index()
    for uuids in chunks(list(index.tenants())):
        tenants = Tenant.objects.in_bulk(uuids, field_name="uuid")
        for uuid in uuids:
            if uuid in tenants:
                index.tidy(tenants[uuid])
            else:
                index.drop(uuid)
