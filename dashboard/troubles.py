"""What is down, or keeps documents from being processed."""

import time
from dataclasses import dataclass
from functools import cached_property, lru_cache

from django.utils.translation import gettext as _

from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Unavailable
from sluice.ingestion.models import Tenant
from sluice.ingestion.plans import default_plan
from sluice.ingestion.queue.health import QueueHealth, queue_health
from sluice.ingestion.staff import Staff
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import Index

RECHECK_SECONDS = 10


@dataclass(frozen=True)
class Banner:
    what: str
    advice: str
    grave: bool = False


class Troubles:
    """Asks each server once, however many rows of a page need the answer."""

    def __init__(self, staff: Staff) -> None:
        self.staff = staff

    @property
    def redis_is_down(self) -> bool:
        return self._health is not None and not self._health.redis_up

    def leaves_unattended(self, tenant: Tenant) -> bool:
        if self._health is None:
            return False
        queue = tenant.plan.queue if tenant.plan else self._default_queue
        return not self._health.workers or queue in self._health.unattended

    def banners(self) -> list[Banner]:
        banners = []
        if self.redis_is_down:
            advice = _("Documents are still accepted, and are processed once it is back.")
            banners.append(Banner(_("Redis is down."), advice, grave=True))
        elif self._health and not self._health.workers:
            advice = _("Documents wait until one is started, with “manage.py rqworker”.")
            banners.append(Banner(_("No worker is listening."), advice))
        elif queues := self._unattended():
            what = _("No worker is listening to %s.") % ", ".join(queues)
            banners.append(Banner(what, _("Tenants whose plan names it wait until one does.")))
        if _index_is_down(get_index(), time.monotonic() // RECHECK_SECONDS):
            advice = _("Filters and searches fail until it is back, and it then catches up.")
            banners.append(Banner(_("The index is down."), advice, grave=True))
        return banners

    def _unattended(self) -> list[str]:
        """Of the queues that the user's tenants use: another's may be named after its tenant."""
        if not self._health or not self._health.unattended:
            return []
        used = self.staff.tenants().values_list("plan__queue", flat=True).distinct()
        return sorted({queue or self._default_queue for queue in used} & {*self._health.unattended})

    @cached_property
    def _health(self) -> QueueHealth | None:
        return None if conf().INLINE else queue_health()

    @cached_property
    def _default_queue(self) -> str:
        return default_plan().queue


@lru_cache(maxsize=1)
def _index_is_down(index: Index, period: float) -> bool:
    """Asked once in a period, since a server that is down can be slow to say so."""
    try:
        index.check()
    except Unavailable:
        return True
    return False
