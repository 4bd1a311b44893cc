"""What operators do from a document's page."""

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from sluice.dashboard.addresses import document_at, document_url, source_urls
from sluice.dashboard.forms import MetadataForm
from sluice.dashboard.pages import Done, change
from sluice.ingestion import documents, submission
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document
from sluice.ingestion.queue import actions
from sluice.ingestion.staff import Staff

IN_THE_QUEUE = {
    "retry": (actions.retry, _("Queued again.")),
    "pause": (actions.pause, _("Paused.")),
    "resume": (actions.resume, _("Resumed.")),
    "cancel": (actions.cancel, _("Cancelled.")),
    "reindex": (actions.reindex, _("Queued to be re-indexed.")),
}
SWITCHES = {"enable": _("Enabled."), "disable": _("Disabled. Searches no longer find it.")}


@change
def act(request: HttpRequest, staff: Staff, code: str, id: str, action: str) -> Done:
    document = _operable(staff, code, id)
    if action in SWITCHES:
        documents.update(document.tenant, document, enabled=action == "enable")
        message = SWITCHES[action]
    else:
        function, message = IN_THE_QUEUE[action]
        function(document.tenant, document)
    staff.log(document, str(message))
    return Done(str(message))


@change
def delete(request: HttpRequest, staff: Staff, code: str, id: str) -> Done:
    document = _operable(staff, code, id)
    documents.delete(document.tenant, document.pk)
    staff.log(document, "", "delete")
    source_url = source_urls(staff, [document.source])[document.source_id]
    return Done(_("Deleted “%s”.") % document.name, go=source_url)


@change
def replace(request: HttpRequest, staff: Staff, code: str, id: str) -> Done:
    document = _operable(staff, code, id)
    if not (files := request.FILES.getlist("file")):
        raise Invalid(str(_("Choose a file.")))
    replaced = submission.replace(document.tenant, document, file=files[0])
    if replaced.outcome == "unchanged":
        return Done(str(_("That is the same content as before.")))
    staff.log(document, str(_("Replaced the content.")))
    return Done(str(_("The new content is queued.")))


@change
def save_metadata(request: HttpRequest, staff: Staff, code: str, id: str) -> Done:
    document = _operable(staff, code, id)
    edit = MetadataForm(document.source, document.metadata, request.POST).edit()
    if documents.edit_many(document.tenant, [document.number], lambda now: edit(now.metadata)):
        staff.log(document, str(_("Changed the metadata.")))
    return Done(str(_("The metadata is saved.")), go=document_url(document))


def _operable(staff: Staff, code: str, id: str) -> Document:
    document = document_at(staff, code, id)
    staff.check_may_act(document.tenant)
    return document
