"""What users can do to a document's place in the queue."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sluice.ingestion import rows, scopes, versions
from sluice.ingestion.documents import choose, documents_of, get_document
from sluice.ingestion.errors import Conflict, Invalid
from sluice.ingestion.models import RUNNING, Document, State, Tenant
from sluice.ingestion.queue import states
from sluice.ingestion.rules import rules
from sluice.ingestion.scopes import Scope
from sluice.ingestion.tenants import get_tenant
from sluice.ingestion.writing import Write, writing

ALLOWED_IN = {
    "retry": {State.FAILED, State.CANCELLED},
    "pause": {State.WAITING, *RUNNING},
    "resume": {State.PAUSED},
    "cancel": {State.WAITING, *RUNNING, State.PAUSED, State.FAILED},
    "reindex": {State.COMPLETED, State.FAILED, State.CANCELLED},
}
Named = Document | UUID | str


@dataclass(frozen=True)
class Acted:
    acted: int
    skipped: int  # chosen, but in a state that doesn't allow the action


def allowed(state: str) -> list[str]:
    return [action for action, fitting in ALLOWED_IN.items() if state in fitting]


def retry(
    tenant: Tenant | str, document: Named, *, inline: bool | None = None, scope: Scope | None = None
) -> Document:
    """Queue a failed or cancelled document again. Passages that were embedded are kept."""
    return _act(tenant, document, "retry", inline, scope)


def pause(tenant: Tenant | str, document: Named, *, scope: Scope | None = None) -> Document:
    return _act(tenant, document, "pause", None, scope)


def resume(
    tenant: Tenant | str, document: Named, *, inline: bool | None = None, scope: Scope | None = None
) -> Document:
    return _act(tenant, document, "resume", inline, scope)


def cancel(tenant: Tenant | str, document: Named, *, scope: Scope | None = None) -> Document:
    """Stop a document, or dismiss its failure. A version that was published stays searchable."""
    return _act(tenant, document, "cancel", None, scope)


def reindex(
    tenant: Tenant | str, document: Named, *, inline: bool | None = None, scope: Scope | None = None
) -> Document:
    """Parse and split again, with the source's chunking of today."""
    return _act(tenant, document, "reindex", inline, scope)


def _act(
    tenant: Tenant | str, document: Named, action: str, inline: bool | None, scope: Scope | None
) -> Document:
    with writing(get_tenant(tenant), inline=inline) as write:
        found = get_document(write.tenant, document, scope=scope)
        if (state := found.status.state) not in ALLOWED_IN[action]:
            raise Conflict(f"Can't {action} a document that is {state}.", code="wrong_state")
        _apply(write, action, [found])
    return get_document(write.tenant, found) if write.inline else found


def act_on(
    tenant: Tenant | str, action: str, *, scope: Scope | None = None, **choice: Any
) -> Acted:
    """Act on all chosen documents, once each. `documents.choose` names the choices."""
    if action not in ALLOWED_IN:
        raise Invalid(f"An action is one of {', '.join(ALLOWED_IN)}.", path="action")
    tenant = get_tenant(tenant)
    chosen = choose(tenant, scope=scope, **choice)
    found: Iterable[tuple[int, str]]
    found = chosen.order_by("status__position").values_list("number", "status__state")
    if scope is not None and scope.filter is not None:
        inside = set(rules().numbers(tenant, scope))
        found = [row for row in found if row[0] in inside]
    found = list(found)
    fitting = [number for number, state in found if state in ALLOWED_IN[action]]
    acted = act_on_numbers(tenant, action, fitting, scope)
    return Acted(acted, len(found) - acted)


def act_on_numbers(
    tenant: Tenant, action: str, numbers: list[int], scope: Scope | None = None
) -> int:
    acted = 0
    for chunk in rows.chunks(numbers):
        with writing(tenant) as write:
            inside = scopes.matcher(tenant, scope)
            documents = [
                document
                for document in documents_of(tenant).filter(number__in=chunk)
                if document.status.state in ALLOWED_IN[action] and inside(document)
            ]
            _apply(write, action, sorted(documents, key=lambda each: each.status.position))
        acted += len(documents)
    return acted


def _apply(write: Write, action: str, documents: list[Document]) -> None:
    if action == "reindex":
        versions.renew(write, documents)
    statuses = [document.status for document in documents]
    for status in statuses:
        if action == "pause":
            states.move(write, status, State.PAUSED)
        elif action == "cancel":
            states.move(write, status, State.CANCELLED)
        else:
            states.enqueue(write, status)
    states.save(statuses)
