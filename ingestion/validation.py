"""Saves what users configure, with Django's objections as Sluice's errors."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, models

from sluice.ingestion import rows
from sluice.ingestion.cleaning import clean
from sluice.ingestion.errors import Conflict, Invalid

M = TypeVar("M", bound=models.Model)


def save_checked(row: M, fields: Mapping[str, Any], allowed: Collection[str]) -> M:
    """Set the fields and save. Of a row that exists, only they are written."""
    for name, value in fields.items():
        if name not in allowed:
            raise Invalid(f"'{name}' can't be set. Choose from {', '.join(allowed)}.", path=name)
        setattr(row, name, clean(value))
    taken = Conflict(f"The {row._meta.verbose_name} '{row}' exists already.")
    linked = _linked(row)
    try:
        row.clean_fields(linked)
        row.full_clean(linked)
        with rows.atomic():
            row.save(update_fields=None if row._state.adding else list(fields))
    except IntegrityError:
        raise taken from None
    except ValidationError as error:
        name, (fault, *_) = next(iter(error.error_dict.items()))
        if fault.code in ("unique", "unique_together"):
            raise taken from None
        if name == NON_FIELD_ERRORS:
            raise Invalid(fault.messages[0]) from None
        raise Invalid(f"{name}: {fault.messages[0]}", path=name) from None
    return row


def _linked(row: models.Model) -> list[str]:
    """The keys whose rows are on the primary. Django would look for them on a replica."""
    keys: list[Any] = [field for field in row._meta.fields if field.is_relation]
    return [
        key.name
        for key in keys
        if key.related_model._base_manager.filter(pk=getattr(row, key.attname)).exists()
    ]
