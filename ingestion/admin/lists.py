"""Lists and their filters."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from sluice.ingestion.models import Document, Source, State
from sluice.ingestion.staff import staff_of

MAX_LINKS = 20
MAX_PAGE = 1_000_000


class LongList(ChangeList):
    """Has a next page and a previous one, and no total."""

    model: Any
    model_admin: Any

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        chosen = {name for name, value in self.get_filters_params().items() if any(value)}
        if not staff_of(request).sees_all or self.query:
            chosen.add("tenant")
        return list(self.model_admin.list_order(chosen))

    def get_results(self, request: HttpRequest) -> None:
        size, page = self.list_per_page, self.page_num
        if not 1 <= page <= MAX_PAGE:
            raise IncorrectLookupParameters
        # The keys first: with the joins that the columns need, the planner may pick a worse index.
        keys = list(self.queryset.values_list("pk", flat=True)[(page - 1) * size : page * size + 1])
        rows = self.apply_select_related(self.model.objects.defer(*self.model_admin.list_defer))
        found = rows.in_bulk(keys[:size])
        self.result_list = [found[key] for key in keys if key in found]
        self.result_count = self.full_result_count = len(found)  # so no total is shown
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = True
        self.previous_url = self.get_query_string({PAGE_VAR: page - 1}) if page > 1 else None
        self.next_url = self.get_query_string({PAGE_VAR: page + 1}) if len(keys) > size else None


class RecordFilter(admin.SimpleListFilter):
    """Narrows a list to one record, which other pages link to."""

    parameter_name: str

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        self.staff, self.model_admin = staff_of(request), model_admin
        super().__init__(request, params, model, model_admin)

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        return [(self.value(), str(record)) for record in self.chosen()]

    def has_output(self) -> bool:
        return bool(self.value() or self.lookup_choices)

    def candidates(self) -> QuerySet[Any]:
        raise NotImplementedError

    def chosen(self) -> list[Any]:
        """The record named, if the user sees it."""
        try:
            return list(self.candidates().filter(pk=self.value())) if self.value() else []
        except (ValueError, ValidationError):
            return []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        path = getattr(self.model_admin, f"{self.parameter_name}_path")
        return queryset.filter(**{f"{path}__in": self.chosen()})


class TenantFilter(RecordFilter):
    """Links for a few tenants, and a box to type a slug in for many."""

    title = _("tenant")
    parameter_name = "tenant"
    template = "sluice/admin/tenant_filter.html"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        slugs = self.staff.tenants().order_by("slug").values_list("slug", "slug")
        few = list(slugs[: MAX_LINKS + 1])
        self.is_typed = len(few) > MAX_LINKS
        return [] if self.is_typed else few

    def has_output(self) -> bool:
        return bool(self.value()) or self.is_typed or len(self.lookup_choices) > 1

    def chosen(self) -> list[Any]:
        return list(self.staff.tenants().filter(slug=str(self.value()).replace("\0", " ").strip()))

    def choices(self, changelist: Any) -> Iterator[Any]:
        self.others = {name: value for name, value in changelist.params.items() if name != "tenant"}
        return super().choices(changelist)


class SourceFilter(RecordFilter):
    title = _("source")
    parameter_name = "source"

    def candidates(self) -> QuerySet[Any]:
        return self.staff.visible(Source.objects.all())


class DocumentFilter(RecordFilter):
    title = _("document")
    parameter_name = "document"

    def candidates(self) -> QuerySet[Any]:
        return self.staff.visible(Document.objects.only("name"))


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, Any]]:
        return list(State.choices)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        if self.value() not in State.values:
            raise IncorrectLookupParameters
        return queryset.filter(state=self.value())
