"""Hands a document's content to a browser, which must save it and never show it."""

from django.http import FileResponse

from sluice.ingestion.documents import open_content
from sluice.ingestion.models import Document


def attachment(document: Document) -> FileResponse:
    # Not `document.latest`, which loads the whole text, and may have been replaced by now.
    newest = document.versions.order_by("-created_at", "-pk").values_list("file_name", flat=True)
    name = newest.first() or document.name
    response = FileResponse(
        open_content(document.tenant, document),
        as_attachment=True,
        filename=" ".join(name.split()),  # a header holds no line break
        content_type="application/octet-stream",
    )
    response["X-Content-Type-Options"] = "nosniff"
    return response
