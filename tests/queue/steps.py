"""A worker's steps, one at a time."""

from datetime import timedelta

from django.utils import timezone

import sluice
from sluice.ingestion.models import IndexingStatus, Passage, Source, Tenant
from sluice.ingestion.queue import scheduler, slices, sweep


def claim(*queues):
    claimed = scheduler.claim(queues or ["sluice"], set())
    return claimed and claimed[0]


def step():
    """Runs one slice, and returns its batch."""
    batch = claim()
    slices.run(batch)
    return batch


def let_time_pass():
    """Leases run out and back-offs end."""
    past = timezone.now() - timedelta(seconds=1)
    IndexingStatus.objects.exclude(lease_until=None).update(lease_until=past)
    IndexingStatus.objects.exclude(not_before=None).update(not_before=past)
    sweep.recover()


def submit(source, name="note", text=None, **options):
    content = {} if "file" in options else {"text": f"About {name}." if text is None else text}
    return sluice.submit(source.tenant, source, name=name, **content, **options)


def flood(source, count, text="Some text.", prefix="n"):
    items = [sluice.Item(name=f"{prefix}{n}", text=text) for n in range(count)]
    return sluice.submit_many(source.tenant, source, items)


def new_source(slug, **fields):
    return Source.objects.create(tenant=Tenant.objects.create(slug=slug, **fields), code="docs")


def status(document):
    return IndexingStatus.objects.get(pk=document.pk)


def published(document):
    """The texts of the passages that can be found."""
    document.refresh_from_db()
    passages = Passage.objects.filter(version__in=[document.published_id]).order_by("ordinal")
    return list(passages.values_list("text", flat=True))


def names(batch):
    return [document.name for document in batch.documents]
