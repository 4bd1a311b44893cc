"""A prepared query gives what the ORM gives."""

import pytest
from django.db.models import F

from sluice.ingestion.models import Document, Passage
from sluice.ingestion.prepared import Among, prepared
from tests.queue.steps import submit


def described(row, related=()):
    if row is None or isinstance(row, tuple):
        return repr(row)
    own = {name: repr(value) for name, value in vars(row).items() if name != "_state"}
    others = [described(row._state.fields_cache[name]) for name in related]
    return own, row._state.db, row._state.adding, others


@pytest.mark.parametrize("use_tz", [True, False])
def test_models_relations_and_values_are_the_orm_s(source, settings, use_tz):
    submit(source, "done", metadata={"big": 2**70, "a": [None, 0.1, "é"]}, inline=True)
    submit(source, "waiting", external_id="w")
    submit(source, "other")
    settings.USE_TZ = use_tz
    related = ("status", "pending", "published")

    def documents(numbers):
        chosen = Document.objects.filter(Among(F("number"), numbers)).order_by("number")
        return chosen.select_related(*related).defer("pending__text")

    plain = Document.objects.filter(number__in=[1, 2]).order_by("number")
    expected = plain.select_related(*related).defer("pending__text")
    found = prepared(documents)([1, 2, 9])
    assert [described(d, related) for d in found] == [described(d, related) for d in expected]
    assert found[0].status.document is found[0]

    columns = ("version", "headings", "page", "version__created_at", "version__document__enabled")
    passages = Passage.objects.values_list(*columns)
    assert list(map(repr, prepared(passages.all)())) == list(map(repr, passages)) != []
