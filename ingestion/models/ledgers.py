"""Running totals and the change feed. A tenant's are written only under the lock of its Ledger."""

from datetime import timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.models.base import Record
from sluice.ingestion.models.documents import Source
from sluice.ingestion.models.statuses import State
from sluice.ingestion.models.tenants import Tenant


class Ledger(Record):
    """A tenant's counters, made on its first write. Locking this row orders its writes."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="ledger")
    # The newest Change
    feed_number = models.PositiveBigIntegerField(default=0)
    feed_token = models.CharField(max_length=16, blank=True)

    last_number = models.PositiveIntegerField(default=0)
    last_position = models.PositiveBigIntegerField(default=0)
    documents = models.BigIntegerField(default=0)
    stored_bytes = models.BigIntegerField(default=0)  # of each document's latest content
    passages = models.BigIntegerField(default=0)  # published
    # Every published version has this embedder's vectors, or is queued to get them.
    embedder = models.CharField(max_length=200, blank=True)

    active = models.BooleanField(default=False)  # it may have work that is due or running
    queue = models.CharField(max_length=100, blank=True)  # its plan's, as last seen
    # Seconds of worker time over weight. They compare only within one queue.
    used = models.FloatField(default=0)
    reached = models.FloatField(default=0)  # `used` when it was last picked
    pace = models.FloatField(null=True)  # seconds for a byte, lately: it sizes the next batch

    class Meta:
        indexes = [
            # Whose turn is it?
            models.Index(
                fields=["queue", "used", "tenant"],
                condition=models.Q(active=True),
                name="sluice_next_up",
            ),
            # How far has the queue got?
            models.Index(fields=["queue", "reached"], name="sluice_queue_clock"),
        ]

    def __str__(self) -> str:
        return str(self.tenant)


class Change(Record):
    """An entry of the tenant's feed. Numbers count from 1, without gaps."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveBigIntegerField()
    token = models.CharField(max_length=16)  # random: tells this entry from one after a restore
    # `Document.number` of each document added, changed or deleted
    documents = models.JSONField()
    # Those of them whose searchable text changed: published, withdrawn, renamed or deleted
    passages = models.JSONField()
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "number"], name="sluice_change_number")
        ]

    def __str__(self) -> str:
        return str(self.number)


class Tally(Record):
    """How many of a source's documents are in a state. Running ones count as waiting."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    source = models.ForeignKey(Source, models.CASCADE, related_name="+", db_index=False)
    state = models.CharField(max_length=10, choices=State)
    error_code = models.CharField(max_length=50, blank=True)  # of failed ones only
    documents = models.BigIntegerField(default=0)  # a row stays when this falls to 0

    class Meta:
        verbose_name_plural = _("tallies")
        constraints = [
            models.UniqueConstraint(fields=["source", "state", "error_code"], name="sluice_tally")
        ]

    def __str__(self) -> str:
        return f"{self.documents} {self.state}"


class Activity(Record):
    """What the workers did for a tenant in one period, for charts and metrics."""

    PERIOD = timedelta(minutes=5)

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    period = models.DateTimeField()  # its start
    started = models.PositiveIntegerField(default=0)
    completed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    # In seconds
    waited = models.FloatField(default=0)  # by those started, since they were queued
    worked = models.FloatField(default=0)
    parsing = models.FloatField(default=0)
    splitting = models.FloatField(default=0)
    indexing = models.FloatField(default=0)

    class Meta:
        verbose_name_plural = _("activity")
        constraints = [models.UniqueConstraint(fields=["period", "tenant"], name="sluice_activity")]

    def __str__(self) -> str:
        return f"{self.period:%Y-%m-%d %H:%M}"
