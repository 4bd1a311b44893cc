"""A host's `PROTECT` and `RESTRICT` keys, which must stop a deletion before its first step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import models
from django.db.models.deletion import Collector, get_candidate_relations_to_delete

from sluice.ingestion import rows
from sluice.ingestion.errors import Conflict
from sluice.ingestion.models import Document, Source, Tenant
from sluice.ingestion.models.base import Record


class Protected(Conflict, models.ProtectedError):
    code = "protected"

    def __init__(self, holders: set[models.Model]) -> None:
        kinds = ", ".join(sorted({str(each._meta.verbose_name_plural) for each in holders}))
        self.message = f"It can't be deleted while the site's {kinds} refer to it."
        self.path = self.retry_after = None
        models.ProtectedError.__init__(self, self.message, holders)


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except (models.ProtectedError, models.RestrictedError) as error:
        raise Protected(error.args[1]) from error


def check_deletable(owner: Tenant | Source) -> None:
    trial = _Trial(rows.database())
    with refusing():
        if isinstance(owner, Source) and _may_refuse(Document):
            trial.collect(owner.documents.only("pk"), fail_on_restricted=False)
        trial.collect([owner])


class _Trial(Collector):
    """Reads no table in which nothing could be protected, such as millions of passages."""

    def related_objects(self, related_model: Any, related_fields: Any, objs: Any) -> Any:
        found = super().related_objects(related_model, related_fields, objs)
        is_safe = issubclass(related_model, Record) and not _may_refuse(related_model)
        return found.none() if is_safe else found


def _may_refuse(model: type[models.Model], seen: frozenset[Any] = frozenset()) -> bool:
    relations: Any = get_candidate_relations_to_delete(model._meta)
    for relation in relations:
        holder = relation.related_model
        if relation.on_delete in (models.PROTECT, models.RESTRICT):
            if not issubclass(holder, Record):
                return True
            continue
        is_new = relation.on_delete is models.CASCADE and holder not in seen
        if is_new and _may_refuse(holder, seen | {holder}):
            return True
    return False
