from collections.abc import Iterable
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from sluice.dashboard import addresses, wording

register = template.Library()
register.filter("document_url", addresses.document_url)
register.filter("duration", wording.duration)
register.filter("grouped", wording.grouped)


@register.filter
def moment(value: datetime | None) -> str:
    if value is None:
        return ""
    local = timezone.localtime(value) if settings.USE_TZ else value
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        local.isoformat(),
        local.tzname() or "",
        f"{local:%Y-%m-%d %H:%M:%S}",
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="sl-icon" aria-hidden="true"><use href="#sl-icon-{}"/></svg>', name
    )


@register.simple_tag
def options(values: Iterable[str], chosen: str) -> SafeString:
    """A chosen value that isn't among them is added, so that the form tells what the page shows."""
    listed = dict.fromkeys([*values, chosen] if chosen else values)
    # Several times as fast as `format_html_join`, which matters with a thousand tenants.
    tags = (f"<option{' selected' * (each == chosen)}>{escape(each)}</option>" for each in listed)
    return mark_safe("".join(tags))


@register.simple_tag(takes_context=True)
def here(context: template.RequestContext, **changes: Any) -> str:
    """This page's address with other parameters, at its first page unless `after` is given."""
    query = context.request.GET.copy()
    for name, value in ({"keep": None, "after": None} | changes).items():
        query.setlist(name, [] if value in (None, "") else [value])
    encoded = query.urlencode()
    return context.request.path + (f"?{encoded}" if encoded else "")
