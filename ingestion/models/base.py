import os
import time
from typing import Any, ClassVar, Self, TypeVar
from uuid import UUID

from django.db import models, router

M = TypeVar("M", bound=models.Model)


def ordered_uuid() -> UUID:
    """A version 7 UUID: it starts with the time, so new rows land at the end of each index."""
    millisecond, rest = divmod(time.time_ns(), 1_000_000)
    # With the fraction, the documents of one batch sort in the order they were made.
    bits = millisecond << 80 | rest * 4096 // 1_000_000 << 64 | int.from_bytes(os.urandom(8))
    return UUID(int=bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62)


class PrimaryManager(models.Manager[M]):
    """Reads from the primary: a replica that lags would look like a restored database."""

    def get_queryset(self) -> models.QuerySet[M]:
        rows = super().get_queryset()
        return rows if self._db else rows.using(router.db_for_write(self.model))


class Owners(models.QuerySet[M]):
    """Rows whose deletion takes files and index entries with it."""

    def delete(self) -> tuple[int, dict[str, int]]:
        from sluice.ingestion.protection import check_deletable

        chosen: list[Any] = list(self.all())
        for row in chosen:
            check_deletable(row)
        for row in chosen:
            row.delete()
        return len(chosen), {self.model._meta.label: len(chosen)}

    # As in Django: not for templates, and not for managers
    vars(delete).update(vars(models.QuerySet.delete))


OwnerManager = PrimaryManager.from_queryset(Owners)


class Record(models.Model):
    objects: ClassVar[PrimaryManager[Self]] = PrimaryManager()

    class Meta:
        abstract = True
        base_manager_name = "objects"
