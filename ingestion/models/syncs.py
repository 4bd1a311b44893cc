from django.db import models

from sluice.ingestion.models.base import Record
from sluice.ingestion.models.documents import Source
from sluice.ingestion.models.tenants import Tenant


class Sync(Record):
    """Keeps a source in step with a folder or a service."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="sync")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    # From then on it takes the tenant's turns, in line with the documents queued at that time.
    due_at = models.DateTimeField(null=True, db_index=True)
    # The worker that holds `token` has the sync until `lease_until`.
    token = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.source)
