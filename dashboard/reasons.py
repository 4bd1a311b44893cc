"""In plain words: why a document failed, how far it has got, or why it waits."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sluice.dashboard.troubles import Troubles
from sluice.dashboard.wording import duration, grouped
from sluice.ingestion.models import IndexingStatus, State, Tenant
from sluice.ingestion.queue.counts import COUNTED_PLACES, places

CAUSES = {
    "empty": gettext_lazy("Empty"),
    "no_text": gettext_lazy("No text"),
    "encrypted": gettext_lazy("Password-protected"),
    "corrupt": gettext_lazy("Damaged"),
    "unsupported": gettext_lazy("Unsupported format"),
    "too_large": gettext_lazy("Too large"),
    "over_quota": gettext_lazy("Over quota"),
    "file_missing": gettext_lazy("File missing"),
    "missing_extra": gettext_lazy("Parser not installed"),
    "parse_memory": gettext_lazy("Out of memory"),
    "parse_timeout": gettext_lazy("Took too long"),
    "parser_crashed": gettext_lazy("Parser crashed"),
    "parser_error": gettext_lazy("Parser error"),
    "parser_unavailable": gettext_lazy("Parser unavailable"),
    "embedder_misconfigured": gettext_lazy("Embedder misconfigured"),
    "embedder_not_installed": gettext_lazy("Embedder not installed"),
    "embedder_refused": gettext_lazy("Embedder refused it"),
    "embedder_unavailable": gettext_lazy("Embedder unavailable"),
    "worker_lost": gettext_lazy("Worker lost"),
    "internal_error": gettext_lazy("Internal error"),
}


@dataclass(frozen=True)
class Reason:
    text: str
    percent: int | None = None


def cause_in_words(code: str) -> str:
    """A host's own parsers may bring codes of their own."""
    return str(CAUSES.get(code) or code.replace("_", " ").capitalize())


def reasons(statuses: Sequence[IndexingStatus], troubles: Troubles) -> dict[UUID, Reason]:
    """For statuses that have `source.tenant.plan` loaded."""
    in_line = places([status for status in statuses if status.state == State.WAITING])
    return {status.pk: _reason(status, in_line.get(status.pk), troubles) for status in statuses}


def _reason(status: IndexingStatus, place: int | None, troubles: Troubles) -> Reason:
    match status.state:
        case State.FAILED:
            return Reason(status.error_message or cause_in_words(status.error_code))
        case State.WAITING:
            return Reason(_waiting(status, place, troubles))
        case State.PARSING:
            return Reason(_("Step 1 of 3: reading the file."))
        case State.SPLITTING:
            return Reason(_("Step 2 of 3: splitting it into passages."))
        case State.INDEXING:
            percent = int(100 * status.progress)
            return Reason(_("Step 3 of 3: indexing, %d%% done.") % percent, percent)
        case State.PAUSED:
            return Reason(_("Paused. It waits until someone resumes it."))
        case State.CANCELLED:
            return Reason(_("Retry it to queue it again."))
    return Reason("")


def _waiting(status: IndexingStatus, place: int | None, troubles: Troubles) -> str:
    hindrance = _hindrance(status.source.tenant, troubles)
    if status.not_before:
        left = (status.not_before - timezone.now()).total_seconds()
        when = _("Trying again in %s.") % duration(left) if left >= 1 else _("Trying again soon.")
        return " ".join(filter(None, [when, hindrance, status.error_message]))
    if place is None or place == 1:
        where, why = _("Next in line."), _("Waiting for its tenant's turn at a worker.")
    else:
        exact = place <= COUNTED_PLACES
        where = (_("Number %s in line.") if exact else _("About number %s in line.")) % grouped(
            place
        )
        why = _("Its tenant's earlier documents go first.")
    if status.progress:
        where = _("Indexing gave way at %d%%.") % (100 * status.progress) + f" {where}"
    return f"{where} {hindrance or why}"


def _hindrance(tenant: Tenant, troubles: Troubles) -> str:
    if tenant.paused:
        return _("Its tenant is paused.")
    if troubles.redis_is_down:
        return _("Redis is down.")
    return _("No worker is listening.") if troubles.leaves_unattended(tenant) else ""
