from django.db import models
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.models.base import Record
from sluice.ingestion.models.documents import MAX_EXTERNAL_ID, Source
from sluice.ingestion.models.tenants import Tenant


class Sync(Record):
    """Keeps a source in step with a folder or a service. `Source.kind` names its connector."""

    class Phase(models.TextChoices):
        LISTING = "listing"
        DELETING = "deleting"

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="sync")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    options = models.JSONField(_("options"), default=dict)
    secret = models.TextField(blank=True, editable=False)  # never shown or logged
    every_minutes = models.PositiveIntegerField(_("minutes between runs"), null=True, blank=True)

    # From then on it takes the tenant's turns, in line with the documents queued at that time.
    due_at = models.DateTimeField(null=True, db_index=True)
    again = models.BooleanField(default=False)  # a run was asked for during this one
    # The worker that holds `token` has the sync until `lease_until`.
    token = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)

    # The run under way, or else the last one
    run = models.PositiveIntegerField(default=0)
    phase = models.CharField(max_length=10, choices=Phase, blank=True)  # blank between runs
    cursor = models.TextField(default="null")  # JSON as text, since JSONB can't hold every path
    tries = models.PositiveIntegerField(default=0)  # passing faults in a row
    counts = models.JSONField(default=dict)
    problems = models.JSONField(default=list)  # the first items that could not be synced
    gap = models.TextField(blank=True)  # why its listing may have missed something
    error_code = models.CharField(_("cause"), max_length=50, blank=True)
    error_message = models.TextField(_("error"), blank=True)
    started_at = models.DateTimeField(_("started"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    succeeded_at = models.DateTimeField(_("last success"), null=True)

    def __str__(self) -> str:
        return str(self.source)


class SyncItem(Record):
    """Something that a connector has listed. A sync deletes only documents that have one."""

    sync = models.ForeignKey(Sync, models.CASCADE, related_name="items", db_index=False)
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID)
    listed = models.TextField()  # as JSON
    run = models.PositiveIntegerField()  # the last to list it
    due = models.BooleanField()  # that run has yet to fetch it

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sync", "external_id"], name="sluice_sync_item")
        ]
        indexes = [
            # What is there to fetch?
            models.Index(
                fields=["sync", "run", "id"], condition=models.Q(due=True), name="sluice_sync_due"
            )
        ]

    def __str__(self) -> str:
        return self.external_id
