from sluice.ingestion.models.documents import Document, Passage, Source, Trash, Version
from sluice.ingestion.models.ledgers import Activity, Change, Ledger, Tally
from sluice.ingestion.models.statuses import RUNNING, Attempt, IndexingStatus, State
from sluice.ingestion.models.syncs import Sync, SyncItem
from sluice.ingestion.models.tenants import ApiKey, Member, Plan, Tenant

__all__ = [
    "RUNNING",
    "Activity",
    "ApiKey",
    "Attempt",
    "Change",
    "Document",
    "IndexingStatus",
    "Ledger",
    "Member",
    "Passage",
    "Plan",
    "Source",
    "State",
    "Sync",
    "SyncItem",
    "Tally",
    "Tenant",
    "Trash",
    "Version",
]
