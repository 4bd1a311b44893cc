"""A tenant's plan, and the quotas that it sets."""

from copy import copy

from sluice.ingestion.errors import QuotaExceeded
from sluice.ingestion.models import Plan, Tenant
from sluice.ingestion.prepared import prepared

_defaults = prepared(lambda: Plan.objects.filter(is_default=True))


def default_plan() -> Plan:
    return next(iter(_defaults()), None) or Plan(name="default")


def plan_of(tenant: Tenant) -> Plan:
    """The plan in effect, with the tenant's overrides. It is not for saving."""
    plan = copy(tenant.plan or default_plan())
    plan.weight = tenant.weight or plan.weight
    plan.concurrency = tenant.concurrency or plan.concurrency
    return plan


def check_quota(limit: int | None, used: int, more: int, unit: str) -> None:
    """A tenant that is over its quota may still do what adds nothing."""
    if limit is not None and more > 0 and used + more > limit:
        raise QuotaExceeded(
            f"This would make {used + more:,} {unit}, and the plan allows {limit:,}. "
            "Delete documents or change the plan."
        )
