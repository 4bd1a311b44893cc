"""Updates and deletes documents by filter, in chunks that each take the tenant's lock briefly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sluice.ingestion import scopes
from sluice.ingestion.cleaning import clean_metadata, same
from sluice.ingestion.documents import delete_many, edit_many
from sluice.ingestion.errors import Invalid, SluiceError
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.rows import chunks
from sluice.ingestion.scopes import Scope
from sluice.ingestion.signals import feed_moved
from sluice.ingestion.tenants import get_tenant
from sluice.metadata.edits import Edits
from sluice.metadata.filtering import still_matches, typo_warnings
from sluice.metadata.filters.binding import bind
from sluice.metadata.indexes import get_index
from sluice.metadata.rules import RULES
from sluice.metadata.standing import read_standing

# A long update lends the index some time after each stretch, so that filters need not wait for it.
STRETCH = 20_000


@dataclass(frozen=True)
class Updated:
    matched: int
    changed: int


@dataclass(frozen=True)
class Deleted:
    matched: int


def update_documents(
    tenant: Tenant | str,
    filter: Mapping[str, Any] | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    unset: Sequence[str] | None = None,
    add: Mapping[str, Any] | None = None,
    remove: Mapping[str, Any] | None = None,
    sources: Sequence[Source | str] | None = None,
    all: bool = False,
    dry_run: bool = False,
    scope: Scope | None = None,
) -> Updated:
    """Every document is tried first, so that one which refuses the edit leaves all unchanged."""
    edits = Edits(set, unset, add, remove)
    chosen = _Choice(tenant, filter, sources, all, scope)
    changing = _rehearse(chosen, edits, scope)
    if dry_run:
        return Updated(len(chosen.numbers), len(changing))

    def edit(document: Document) -> dict[str, Any] | None:
        return edits(document) if chosen.holds(document) else None

    changed = 0
    for numbers in chunks(changing, STRETCH):
        changed += edit_many(chosen.standing.tenant, numbers, edit, scope=scope)
        if len(numbers) == STRETCH:
            feed_moved.send_robust(Tenant, tenant=chosen.standing.tenant, by_worker=True)
    return Updated(len(chosen.numbers), changed)


def delete_documents(
    tenant: Tenant | str,
    filter: Mapping[str, Any] | None = None,
    *,
    sources: Sequence[Source | str] | None = None,
    all: bool = False,
    dry_run: bool = False,
    scope: Scope | None = None,
) -> Deleted:
    chosen = _Choice(tenant, filter, sources, all, scope)
    if dry_run:
        return Deleted(len(chosen.numbers))
    return Deleted(delete_many(chosen.standing.tenant, chosen.numbers, chosen.holds, scope=scope))


class _Choice:
    def __init__(
        self,
        tenant: Tenant | str,
        filter: Mapping[str, Any] | None,
        sources: Sequence[Source | str] | None,
        blanket: bool,
        scope: Scope | None,
    ) -> None:
        self.standing = standing = read_standing(get_tenant(tenant))
        bound = bind(standing.declared, filter, sources=sources, scope=scope)
        if bound.is_blanket and blanket is not True:
            message = 'This filter has no condition. To mean every document, add "all": true.'
            raise Invalid(message, code="filter_required", path="filter")
        self._tree, self._view = bound.tree, get_index().view(standing.tenant, standing.head)
        for warning in typo_warnings(self._view, bound):
            raise Invalid(f"filter: {warning}", code="unknown_key", path="filter")
        self.numbers = list(self._view.numbers(bound.tree))

    def holds(self, document: Document) -> bool:
        return still_matches(self._view, self._tree, document)


def _rehearse(chosen: _Choice, edits: Edits, scope: Scope | None) -> list[int]:
    """The numbers of the documents that the edits would change."""
    inside = scopes.matcher(chosen.standing.tenant, scope)
    changing = []
    for chunk in chunks(chosen.numbers):
        for document in filter(chosen.holds, chosen.standing.documents(chunk).values()):
            if same(metadata := edits(document), document.metadata):
                continue
            try:
                document.metadata = clean_metadata(metadata)
                RULES.validate(document.source, metadata)
                scopes.require(inside, document)
            except SluiceError as error:
                message = f"Nothing was changed, because of {document.id}. {error.message}"
                raise type(error)(message, code=error.code, path=error.path) from None
            changing.append(document.number)
    return sorted(changing)
