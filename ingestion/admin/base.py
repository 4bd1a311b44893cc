"""Admin pages whose rights come from membership, and whose writes are Sluice's own functions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.contrib import admin, messages
from django.db import models, transaction
from django.http import HttpRequest, HttpResponseRedirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html_join
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from sluice.ingestion.admin.forms import JsonField, RecordForm
from sluice.ingestion.admin.lists import LongList, TenantFilter
from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models import Member, Tenant
from sluice.ingestion.staff import admin_site, staff_of

A = TypeVar("A")
Rows = models.QuerySet[Any]


def register(model: type[models.Model]) -> Callable[[type[A]], type[A]]:
    def add(pages: Any) -> Any:
        admin_site().register(model, pages)
        return pages

    return add


def links(*lists: tuple[type[models.Model], Mapping[str, object]]) -> str:
    """Links to other models' lists, each narrowed by a query."""
    return format_html_join(
        " · ",
        '<a href="{}?{}">{}</a>',
        (
            (_list_url(model), urlencode(query), model._meta.verbose_name_plural)  # type: ignore[arg-type]
            for model, query in lists
        ),
    )


def _list_url(model: type[models.Model]) -> str:
    name = f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"
    return reverse(name, current_app=admin_site().name)


class ViewAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Shows the rows of the tenants that the user sees, and changes nothing."""

    tenant_path = "tenant"
    is_content = False  # whole rows are content, for those who may read it
    content_fields: Sequence[str] = ()  # or only these are
    list_filter: ClassVar[tuple[Any, ...]] = (TenantFilter,)
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def tenant_of(self, row: Any) -> int:
        *steps, last = self.tenant_path.split("__")
        for step in steps:
            row = getattr(row, step)
        key: int = row.serializable_value(last)
        return key

    def get_queryset(self, request: HttpRequest) -> Rows:
        staff = staff_of(request)
        within = staff.readable if self.is_content else staff.visible
        return within(super().get_queryset(request), self.tenant_path)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        return None if "\0" in object_id else super().get_object(request, object_id, from_field)

    def get_search_results(self, request: HttpRequest, queryset: Rows, search_term: str) -> Any:
        return super().get_search_results(request, queryset, search_term.replace("\0", " "))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = super().get_fields(request, obj)
        if not self.content_fields or not obj or staff_of(request).may_read(self.tenant_of(obj)):
            return fields
        return [name for name in fields if name not in self.content_fields]

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Django allows any lookup on a model's own fields, as in `?secret__startswith=a`."""
        return any(lookup == each.parameter_name for each in self.list_filter)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        staff = staff_of(request)
        return staff.sees_all or bool(staff.roles)

    def has_operate_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        staff = staff_of(request)
        if obj is not None:
            return staff.may_act(self.tenant_of(obj))
        return staff.is_superuser or Member.Role.OPERATOR in staff.roles.values()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        # One transaction around the request would make every page take SQLite's write lock.
        patterns = super().get_urls()
        for pattern in patterns:
            for alias in settings.DATABASES:
                transaction.non_atomic_requests(alias)(pattern.callback)
        return patterns

    def act(
        self, request: HttpRequest, rows: Iterable[Any], do: Callable[[Any], object], done: str
    ) -> None:
        """Do something to each row that the user operates, log it, and say what was skipped."""
        staff = staff_of(request)
        acted, refusals = 0, []
        for row in rows:
            try:
                staff.check_may_act(self.tenant_of(row))
                do(row)
            except SluiceError as error:
                refusals.append(error.message)
            else:
                acted += 1
                staff.log(self.logged_as(row), f"{done}.")
        if acted:
            self.message_user(request, f"{done}: {acted}.", messages.SUCCESS)
        if refusals:
            skipped = ngettext("%d was skipped.", "%d were skipped.", len(refusals)) % len(refusals)
            reasons = list(dict.fromkeys(refusals))[:3]
            self.message_user(request, " ".join([skipped, *reasons]), messages.WARNING)

    def logged_as(self, row: Any) -> Any:
        return row


class LongAdmin(ViewAdmin):
    """For tables of millions of rows: lists that count nothing, in orders that an index gives."""

    change_list_template = "sluice/admin/long_list.html"
    sortable_by = ()
    list_defer: Sequence[str] = ()
    order_in_tenants: Sequence[str] = ()

    class Media:
        css = {"all": ["sluice/admin/long_list.css"]}

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return LongList

    def list_order(self, chosen: set[str]) -> Sequence[str]:
        """`chosen` names the filters in force."""
        return self.order_in_tenants if chosen else ["-pk"]


class EditAdmin(ViewAdmin):
    """Lets a tenant's operators write, through `create`, `change` and the model's `delete`."""

    form = RecordForm
    formfield_overrides = {models.JSONField: {"form_class": JsonField}}
    add_fields: Sequence[str] = ()  # with none, nothing is added here

    def create(self, request: HttpRequest, values: dict[str, Any]) -> models.Model:
        raise NotImplementedError

    def change(self, request: HttpRequest, row: Any, values: dict[str, Any]) -> None:
        """`row` is as stored, and `values` holds only what the user changed.

        Do first what may be refused: nothing is rolled back.
        """
        raise NotImplementedError

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(self.add_fields) and self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_operate_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return super().get_fields(request, obj) if obj else self.add_fields

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.readonly_fields if obj else ()

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.related_model is Tenant:
            kwargs["queryset"] = staff_of(request).operable(Tenant.objects.all(), "pk")
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        form.refusal = vars(request).get("_sluice_refusal")
        return form

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: Any = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> Any:
        # Not in Django's one transaction, here or in a deletion: long work makes many short ones.
        view = self._changeform_view  # type: ignore[attr-defined]
        try:
            return view(request, object_id, form_url, extra_context)
        except SluiceError as error:  # show the form again, with the reason
            vars(request)["_sluice_refusal"] = error
            return view(request, object_id, form_url, extra_context)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        form.save(commit=False)
        if not change:
            return self.create(request, dict(form.cleaned_data))
        stored = self.model.objects.get(pk=form.instance.pk)
        if form.changed_data:
            self.change(
                request, stored, {name: form.cleaned_data[name] for name in form.changed_data}
            )
        return form.instance

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """`save_form` has saved it."""

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        try:
            return self._delete_view(request, object_id, extra_context)  # type: ignore[attr-defined]
        except SluiceError as error:
            self.message_user(request, error.message, messages.ERROR)
            return HttpResponseRedirect(_list_url(self.model))

    def delete_queryset(self, request: HttpRequest, queryset: Rows) -> None:
        for row in queryset:
            try:
                self.delete_model(request, row)
            except SluiceError as error:
                self.message_user(request, f"{row}: {error.message}", messages.ERROR)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """A summary. Django would load and list every document and passage."""
        rows = list(objs)
        counts = {self.opts.verbose_name_plural: len(rows)}
        if documents := self.documents_in(rows):
            counts[_("documents")] = documents
        allowed = all(self.has_delete_permission(request, row) for row in rows)
        return (
            [str(row) for row in rows],
            counts,
            set() if allowed else {self.opts.verbose_name},
            [],
        )

    def documents_in(self, rows: Sequence[Any]) -> int:
        """How many documents a deletion of these rows takes with it."""
        return 0
