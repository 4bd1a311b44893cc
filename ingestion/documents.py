"""Reading, changing and deleting documents. Nothing here parses or embeds."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any
from uuid import UUID

from django.db.models import Q, QuerySet

from sluice.ingestion import files, rows, scopes
from sluice.ingestion.cleaning import clean, clean_metadata, clean_name, same
from sluice.ingestion.errors import Invalid, NotFound
from sluice.ingestion.models import RUNNING, Document, Source, State, Tally, Tenant
from sluice.ingestion.prepared import prepared
from sluice.ingestion.removal import remove
from sluice.ingestion.rules import rules
from sluice.ingestion.scopes import Scope
from sluice.ingestion.sources import get_source, visible_sources
from sluice.ingestion.tenants import get_tenant
from sluice.ingestion.writing import Write, writing

Metadata = Mapping[str, Any]
FEW = 10_000


def documents_of(tenant: Tenant) -> QuerySet[Document]:
    return Document.objects.filter(tenant=tenant).select_related("source", "status")


_document = prepared(lambda tenant, id_: documents_of(tenant).filter(pk=id_))


def get_document(
    tenant: Tenant | str, document: Document | UUID | str, *, scope: Scope | None = None
) -> Document:
    """As it is in the database now, with its `source` and `status`."""
    tenant = get_tenant(tenant)
    missing = NotFound("There is no such document.")
    try:
        id_ = document.pk if isinstance(document, Document) else UUID(str(document))
        [found] = _document(tenant.pk, id_)
    except ValueError:
        raise missing from None
    if not scopes.matcher(tenant, scope)(found):
        raise missing
    found.tenant = tenant
    return found


def choose(
    tenant: Tenant,
    *,
    ids: Iterable[UUID | str] | None = None,
    status: str | None = None,
    source: Source | str | None = None,
    error: str | None = None,
    external_id: str | None = None,
    scope: Scope | None = None,
) -> QuerySet[Document]:
    """The documents that meet all that is given, in the scope's sources but without its filter."""
    chosen = Q()
    if ids is not None:
        try:
            chosen &= Q(pk__in=[UUID(str(id_)) for id_ in ids])
        except ValueError:
            raise Invalid("A document's id is a UUID.", path="ids") from None
    if status is not None:
        if status not in (*State.values, "running"):
            raise Invalid(f"A status is running, {', '.join(State.values)}.", path="status")
        states = RUNNING if status == "running" else [status]
        chosen &= Q(status__tenant=tenant, status__state__in=states)
    if source is not None:
        chosen &= Q(source=get_source(tenant, source, scope=scope))
    elif scope is not None and scope.sources is not None:
        chosen &= Q(source__in=visible_sources(tenant, scope=scope))
    if error is not None:
        chosen &= Q(status__tenant=tenant, status__error_code=clean(error))
        chosen &= Q(status__state__in=[State.FAILED, State.WAITING, *RUNNING])
    if external_id is not None:
        chosen &= Q(external_id=clean(external_id))
    if ids is not None or external_id is not None or _are_few(tenant, status, error):
        return rows.only_of(tenant, Document.objects.select_related("source", "status")).filter(
            chosen
        )
    return documents_of(tenant).filter(chosen)


def _are_few(tenant: Tenant, status: str | None, error: str | None) -> bool:
    """Few are best found by their state and sorted, and many by reading all in order."""
    if status is None and error is None:
        return False
    states = [status] if status else [State.FAILED, State.WAITING]
    tallies = Tally.objects.filter(tenant=tenant, state__in=states)
    return sum(tallies.values_list("documents", flat=True)) <= FEW


def list_documents(
    tenant: Tenant | str,
    *,
    after: int = 0,
    limit: int = 100,
    scope: Scope | None = None,
    **choice: Any,
) -> list[Document]:
    """Oldest first, from past the `number` given as `after`. `choose` names the choices."""
    tenant = get_tenant(tenant)
    chosen = choose(tenant, scope=scope, **choice).order_by("number")
    if scope is None or scope.filter is None:
        return list(chosen.filter(number__gt=after)[:limit])
    numbers = list(rules().numbers(tenant, scope))
    named = choice.get("external_id") is not None
    if named or _are_few(tenant, choice.get("status"), choice.get("error")):
        numbers = sorted(set(numbers).intersection(chosen.values_list("number", flat=True)))
    inside = scopes.matcher(tenant, scope)
    found: list[Document] = []
    for chunk in rows.chunks(numbers[bisect_right(numbers, after) :], min(limit * 2, 1000)):
        found += filter(inside, chosen.filter(tenant=tenant, number__in=chunk))
        if len(found) >= limit:
            break
    return found[:limit]


def open_content(
    tenant: Tenant | str, document: Document | UUID | str, *, scope: Scope | None = None
) -> IO[bytes]:
    """The content submitted last."""
    found = get_document(tenant, document, scope=scope)
    # One query, since a worker may publish, and drop the version before it, at any moment
    version = found.versions.order_by("-created_at", "-pk").first()
    if version is None:
        raise NotFound("There is no such document.")
    return files.open_version(version)


def update(
    tenant: Tenant | str,
    document: Document | UUID | str,
    *,
    name: str | None = None,
    enabled: bool | None = None,
    metadata: Metadata | None = None,
    scope: Scope | None = None,
) -> Document:
    """Change what is given. `metadata` is a merge patch, in which `None` removes a key."""
    patch = {} if metadata is None else clean_metadata(metadata)
    return _change(tenant, document, scope, lambda old: rules().patched(old, patch), name, enabled)


def update_metadata(
    tenant: Tenant | str,
    document: Document | UUID | str,
    patch: Metadata,
    *,
    scope: Scope | None = None,
) -> Document:
    """Merge `patch` into the document's metadata. `None` removes a key."""
    return update(tenant, document, metadata=patch, scope=scope)


def set_metadata(
    tenant: Tenant | str,
    document: Document | UUID | str,
    metadata: Metadata,
    *,
    scope: Scope | None = None,
) -> Document:
    return _change(tenant, document, scope, lambda old: metadata)


def _change(
    tenant: Tenant | str,
    document: Document | UUID | str,
    scope: Scope | None,
    edit: Callable[[Metadata], Metadata],
    name: str | None = None,
    enabled: bool | None = None,
) -> Document:
    if not isinstance(enabled, bool | None):
        raise Invalid("`enabled` is true or false.", path="enabled")
    with writing(get_tenant(tenant)) as write:
        found = get_document(write.tenant, document, scope=scope)
        if revise(write, found, edit(found.metadata), name, enabled):
            scopes.require(scopes.matcher(write.tenant, scope), found)
    return found


def revise(
    write: Write, document: Document, metadata: Metadata, name: str | None, enabled: bool | None
) -> bool:
    """Save what differs, in a document that was read under the lock."""
    changed = _assign(document, metadata)
    if name is not None and (name := clean_name(name)) != document.name:
        document.name, changed = name, True
        write.note([document], passages=True)  # the name is searched along with each passage
    if enabled is not None and enabled != document.enabled:
        document.enabled, changed = enabled, True
    if changed:
        document.updated_at = write.now
        write.touch([document], "name", "enabled", "metadata", "front_matter", "updated_at")
    return changed


def _assign(document: Document, metadata: Metadata) -> bool:
    metadata = clean_metadata(metadata)
    if same(metadata, document.metadata):
        return False
    rules().validate(document.source, metadata)
    document.metadata = metadata
    # A value that somebody has changed is theirs: new front matter won't replace it.
    document.front_matter = {
        key: value for key, value in document.front_matter.items() if same(metadata.get(key), value)
    }
    return True


def edit_many(
    tenant: Tenant | str,
    numbers: Iterable[int],
    edit: Callable[[Document], Metadata | None],
    *,
    scope: Scope | None = None,
) -> int:
    """Give each document the metadata that `edit` returns, unless that is `None`.

    Each chunk is a transaction of its own. Returns how many documents changed.
    """
    tenant, count = get_tenant(tenant), 0
    for chunk in rows.chunks(list(numbers)):
        with writing(tenant) as write:
            inside = scopes.matcher(tenant, scope)
            chosen = Document.objects.filter(tenant=tenant, number__in=chunk)
            changed = []
            for document in filter(inside, chosen.prefetch_related("source")):
                if (metadata := edit(document)) is not None and _assign(document, metadata):
                    document.updated_at = write.now
                    scopes.require(inside, document)
                    changed.append(document)
            write.touch(changed, "metadata", "front_matter", "updated_at")
        count += len(changed)
    return count


def delete(
    tenant: Tenant | str, document: Document | UUID | str, *, scope: Scope | None = None
) -> None:
    """Remove the document with its passages and files, whatever its state."""
    with writing(get_tenant(tenant)) as write:
        remove(write, [get_document(write.tenant, document, scope=scope)])


def delete_many(
    tenant: Tenant | str,
    numbers: Iterable[int],
    check: Callable[[Document], bool] | None = None,
    *,
    scope: Scope | None = None,
) -> int:
    """Delete those that pass `check` under the lock, in chunks. Returns how many."""
    tenant, count = get_tenant(tenant), 0
    for chunk in rows.chunks(list(numbers)):
        with writing(tenant) as write:
            found = documents_of(tenant).filter(number__in=chunk)
            chosen = list(filter(check, filter(scopes.matcher(tenant, scope), found)))
            remove(write, chosen)
        count += len(chosen)
    return count
