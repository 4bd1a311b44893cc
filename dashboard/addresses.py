"""From records to their pages' addresses, and back."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Count, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from sluice.ingestion.errors import NotFound
from sluice.ingestion.models import Document, Source
from sluice.ingestion.staff import Staff


def document_url(document: Document) -> str:
    return reverse("sluice:dashboard-document", args=[document.source.code, document.pk])


def passage_url(document: Document, ordinal: int) -> str:
    """The document's page, with its passages starting at this one."""
    return f"{document_url(document)}?after={ordinal}#sl-passages"


def source_urls(staff: Staff, sources: Iterable[Source]) -> dict[int, str]:
    """An address names the tenant only where the user sees the same code in several."""
    distinct = {source.pk: source for source in sources}
    uses = dict(
        staff.visible(Source.objects.filter(code__in={s.code for s in distinct.values()}))
        .values_list("code")
        .annotate(Count("pk"))
    )
    plain = {code: reverse("sluice:dashboard-source", args=[code]) for code in uses}
    return {
        pk: plain.get(source.code, "")
        + (f"?tenant={source.tenant.slug}" if uses.get(source.code, 0) > 1 else "")
        for pk, source in distinct.items()
    }


def sources_at(staff: Staff, code: str, tenant: str) -> QuerySet[Source]:
    sources = staff.visible(Source.objects.filter(code=code)).select_related("tenant")
    return sources.filter(tenant__slug=tenant) if tenant else sources


def source_at(staff: Staff, code: str, tenant: str) -> Source:
    found = list(sources_at(staff, code, tenant)[:2])
    if len(found) != 1:
        raise NotFound(_("There is no such source."))
    return found[0]


def document_at(staff: Staff, code: str, id: str) -> Document:
    documents = staff.visible(Document.objects.select_related("tenant__plan", "source", "status"))
    found = documents.filter(source__code=code, pk__in=uuids([id])).first()
    if found is None:
        raise NotFound(_("There is no such document. It may have been deleted."))
    return found


def seen(staff: Staff, few: QuerySet[Document]) -> list[UUID]:
    """The ids of those that the user sees. Told the tenant, SQLite would read all of its rows."""
    return [pk for pk, tenant in few.values_list("pk", "tenant") if staff.sees(tenant)]


def uuids(texts: Iterable[str]) -> list[UUID]:
    """Those of the texts that are UUIDs."""
    found = []
    for text in texts:
        try:
            found.append(UUID(text))
        except ValueError:
            continue
    return found
