"""The Django admin of every model, on `SLUICE["ADMIN_SITE"]`.

Every start of a site imports this, so the functions that do the work are imported on first use.
"""

from sluice.ingestion.admin import documents, keys, ledgers, sources, tenants

__all__ = ["documents", "keys", "ledgers", "sources", "tenants"]
