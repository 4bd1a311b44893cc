"""Numbers as people read them."""

from django.utils.formats import number_format
from django.utils.translation import gettext as _


def grouped(count: int) -> str:
    return str(count) if count < 1000 else number_format(count, force_grouping=True)


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return _("under 1 ms")
    if seconds < 1:
        return _("%d ms") % (seconds * 1000)
    if seconds < 60:
        return _("%s s") % number_format(seconds, 1 if seconds < 10 else 0)
    minutes = int(seconds // 60)
    if minutes < 60:
        return _("%d min") % minutes
    if minutes < 48 * 60:
        return _("%(hours)d h %(minutes)d min") % {"hours": minutes // 60, "minutes": minutes % 60}
    return _("%d days") % (minutes // (24 * 60))
