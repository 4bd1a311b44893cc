"""What operators do from a source's page."""

from django.http import HttpRequest
from django.utils.translation import gettext as _

from sluice.dashboard.addresses import source_at
from sluice.dashboard.forms import MetadataForm
from sluice.dashboard.pages import Done, asked, change
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Source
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
    items = [Item(name=file.name, file=file, metadata=metadata) for file in files]
    documents = submit_many(source.tenant, source, items)
    created = [document for document in documents if document.outcome == "created"]
    staff.log(created, _("Uploaded."), "add")
    return Done(_("Uploaded.") if created else _("Already in this source."))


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
