"""Hands a document's content to a browser, which must save it and never show it."""

from django.http import FileResponse

from sluice.ingestion.documents import open_content
from sluice.ingestion.models import Document


def attachment(document: Document) -> FileResponse:
    response = FileResponse(
        open_content(document.tenant, document),
        as_attachment=True,
        filename=" ".join(document.latest.file_name.split()),  # a header holds no line break
        content_type="application/octet-stream",
    )
    response["X-Content-Type-Options"] = "nosniff"
    return response
