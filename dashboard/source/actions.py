"""What operators do from a source's page."""

from collections.abc import Sequence

from django.http import HttpRequest
from django.utils.translation import gettext as _

from sluice.dashboard.addresses import source_at
from sluice.dashboard.forms import MetadataForm
from sluice.dashboard.pages import Done, asked, change
from sluice.ingestion.cleaning import same
from sluice.ingestion.documents import update
from sluice.ingestion.errors import Invalid
from sluice.ingestion.intake import key_of, known_documents
from sluice.ingestion.items import Upload, check
from sluice.ingestion.models import Document, Source
from sluice.ingestion.staff import Staff
from sluice.ingestion.submission import Item, submit_many


@change
def upload(request: HttpRequest, staff: Staff, code: str) -> Done:
    """A script sends one file at a time, and a plain form all at once."""
    source = _operable(request, staff, code)
    files = request.FILES.getlist("file")
    if not files:
        raise Invalid(_("Choose a file."))
    metadata = MetadataForm(source, {}, request.POST).edit()({}) or None
    # Sent along, the metadata would replace all that a known document has, permissions too.
    known = _known(source, files) if metadata else {}
    items = [
        Item(name=file.name, file=file, metadata=None if file in known else metadata)
        for file in files
    ]
    documents = submit_many(source.tenant, source, items)
    created = [document for document in documents if document.outcome == "created"]
    staff.log(created, _("Uploaded."), "add")
    changed = [
        document
        for document in known.values()
        if not same(update(source.tenant, document, metadata=metadata).metadata, document.metadata)
    ]
    staff.log(changed, _("Changed the metadata."))
    if created:
        return Done(_("Uploaded."))
    return Done(_("Already here. Metadata updated.") if changed else _("Already in this source."))


@change
def sync(request: HttpRequest, staff: Staff, code: str) -> Done:
    from sluice.ingestion.syncing import sync_now

    source = _operable(request, staff, code)
    sync_now(source.tenant, source)
    staff.log(source, _("A sync is queued."))
    return Done(_("A sync is queued."))


def _operable(request: HttpRequest, staff: Staff, code: str) -> Source:
    source = source_at(staff, code, asked(request, "tenant"))
    staff.check_may_act(source.tenant)
    return source


def _known(source: Source, files: "Sequence[Upload]") -> "dict[Upload, Document]":
    entries = {file: check(Item(file=file)) for file in files}
    found = {key_of(each): each for each in known_documents(source, list(entries.values()))}
    return {file: found[entry.key] for file, entry in entries.items() if entry.key in found}
