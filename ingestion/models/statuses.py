from django.db import models
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.models.base import Record
from sluice.ingestion.models.documents import Document, Source
from sluice.ingestion.models.tenants import Tenant


class State(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    PARSING = "parsing", _("Parsing")
    SPLITTING = "splitting", _("Splitting")
    INDEXING = "indexing", _("Indexing")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")
    PAUSED = "paused", _("Paused")
    CANCELLED = "cancelled", _("Cancelled")


RUNNING = (State.PARSING, State.SPLITTING, State.INDEXING)


class IndexingStatus(Record):
    """A document's place in the queue."""

    document = models.OneToOneField(
        Document, models.CASCADE, primary_key=True, related_name="status"
    )
    # Copies of the document's, so that the queue is read without a join
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    source = models.ForeignKey(Source, models.CASCADE, related_name="+", db_index=False)

    state = models.CharField(_("state"), max_length=10, choices=State, default=State.WAITING)
    position = models.PositiveBigIntegerField()  # orders the tenant's line; it has gaps
    attempts = models.PositiveIntegerField(_("attempts"), default=0)  # times it became failed
    tries = models.PositiveIntegerField(default=0)  # automatic ones spent since it was queued
    # Set while it backs off. The sweep clears it when the time has come.
    not_before = models.DateTimeField(null=True)
    alone = models.BooleanField(default=False)  # its batch crashed, so it runs singly

    # The worker that holds `token` has the document until `lease_until`. It may publish only while
    # the state is a running one; after a cancellation or a new version it can only let go.
    token = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)

    progress = models.FloatField(_("progress"), default=0)  # embedded, from the first passage on
    seconds = models.JSONField(default=dict)  # by stage, of the try under way
    # Why it failed, or why it is backing off
    error_code = models.CharField(_("cause"), max_length=50, blank=True)
    error_message = models.TextField(_("error"), blank=True)

    queued_at = models.DateTimeField(_("queued"))
    started_at = models.DateTimeField(_("started"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    updated_at = models.DateTimeField(_("last update"))

    class Meta:
        verbose_name_plural = _("indexing statuses")
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(state__in=RUNNING) | models.Q(lease_until__isnull=False),
                name="sluice_running_is_leased",
            )
        ]
        indexes = [
            # A tenant's next documents
            models.Index(
                fields=["tenant", "state", "not_before", "position"], name="sluice_status_line"
            ),
            # The dashboard's tabs, which are filtered without reading the table
            models.Index(
                fields=["state", "updated_at", "document", "source", "error_code"],
                name="sluice_status_recent",
            ),
            # The same, for one source
            models.Index(fields=["source", "state", "updated_at"], name="sluice_status_source"),
            # Who is running, and whose lease has run out
            models.Index(
                fields=["lease_until"],
                condition=models.Q(lease_until__isnull=False),
                name="sluice_status_leased",
            ),
            # Who has backed off for long enough
            models.Index(
                fields=["not_before"],
                condition=models.Q(not_before__isnull=False),
                name="sluice_status_backing_off",
            ),
        ]

    def __str__(self) -> str:
        return self.state


class Attempt(Record):
    """One try that has ended, however many slices it took."""

    class Outcome(models.TextChoices):
        COMPLETED = "completed", _("Completed")
        RETRYING = "retrying", _("To be tried again")
        FAILED = "failed", _("Failed")

    document = models.ForeignKey(Document, models.CASCADE, related_name="history")
    outcome = models.CharField(_("outcome"), max_length=10, choices=Outcome)
    seconds = models.JSONField(default=dict)  # by stage: parsing, splitting, indexing
    error_code = models.CharField(_("cause"), max_length=50, blank=True)
    error_message = models.TextField(_("error"), blank=True)
    traceback = models.TextField(blank=True)  # for superusers alone
    started_at = models.DateTimeField(_("started"))
    finished_at = models.DateTimeField(_("finished"))

    def __str__(self) -> str:
        return self.outcome
