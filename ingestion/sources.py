"""A tenant's sources."""

from typing import Any

from django.db.models import QuerySet

from sluice.ingestion.cleaning import clean
from sluice.ingestion.errors import Forbidden, NotFound
from sluice.ingestion.models import Source, Tenant
from sluice.ingestion.prepared import prepared
from sluice.ingestion.protection import check_deletable
from sluice.ingestion.removal import erase, remove_some
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.ingestion.validation import save_checked
from sluice.ingestion.writing import writing

# The code stays: keys' scopes and clients' addresses name it.
CHANGEABLE = ("name", "kind", "chunk_size", "chunk_overlap")

_sources = prepared(lambda tenant, code: Source.objects.filter(tenant=tenant, code=code))


def visible_sources(tenant: Tenant | str, *, scope: Scope | None = None) -> QuerySet[Source]:
    sources = Source.objects.filter(tenant=get_tenant(tenant))
    if scope is None or scope.sources is None:
        return sources
    return sources.filter(code__in=clean(list(scope.sources)))


def get_source(tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None) -> Source:
    """As it is in the database now."""
    tenant = get_tenant(tenant)
    for found in _sources(tenant.pk, code := clean(str(source))):
        if (isinstance(source, str) or found == source) and (scope is None or scope.allows(found)):
            found.tenant = tenant
            return found
    raise NotFound(f"There is no source '{code}'.")


def create_source(
    tenant: Tenant | str, code: str, *, scope: Scope | None = None, **fields: Any
) -> Source:
    source = Source(tenant=get_tenant(tenant), code=clean(code))
    _check_whole(source, scope)
    return save_checked(source, fields, CHANGEABLE)


def change_source(
    tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None, **fields: Any
) -> Source:
    """New chunking applies to what is submitted or re-indexed from now on."""
    with writing(get_tenant(tenant)) as write:
        source = get_source(write.tenant, source, scope=scope)
        _check_whole(source, scope)
        return save_checked(source, fields, CHANGEABLE)


def delete_source(
    tenant: Tenant | str, source: Source | str, *, scope: Scope | None = None
) -> None:
    """Removes its documents too, in steps. If it is interrupted, call it again."""
    source = get_source(tenant, source, scope=scope)
    _check_whole(source, scope)
    check_deletable(source)
    while True:
        with writing(source.tenant) as write:
            if not remove_some(write, source=source):
                erase(Source.objects.filter(pk=source.pk))
                return


def _check_whole(source: Source, scope: Scope | None) -> None:
    if scope is not None and (scope.filter is not None or not scope.allows(source)):
        raise Forbidden(
            "Only a caller whose scope covers the whole source can do this.", code="outside_scope"
        )
