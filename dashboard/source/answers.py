"""What the indexes say to a question on a source's page: documents or passages, and facets."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from sluice.dashboard.addresses import passage_url
from sluice.dashboard.listing import PAGE_SIZE
from sluice.dashboard.source.conditions import OPERATORS, Condition, Question
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import SluiceError
from sluice.ingestion.models import Document, Source
from sluice.metadata.facets import Count
from sluice.metadata.filtering import filter_documents
from sluice.metadata.loading import with_statuses
from sluice.metadata.search.results import Result
from sluice.metadata.search.searching import search
from sluice.metadata.summary import summarize
from sluice.metadata.values.fields import BUILT_IN, fields_of
from sluice.metadata.values.reading import spell

HITS = 20
SUGGESTED_KEYS = 200
FACETS = 12
FACET_VALUES = 8
SAMPLE = 1000
CONDITION = re.compile(r"(?:and|or)\[(\d+)\]")


def answer(source: Source, question: Question, after: str, *, polled: bool) -> dict[str, Any]:
    """A poll brings the list of documents up to date, but doesn't search or count facets again."""
    question = replace(question, fields=fields_of(source.fields))
    context = _builder(question)
    is_asked = bool(question.words or question.conditions)
    try:
        if not polled:
            context |= _keys_and_facets(source, question)
        if question.words and not polled:
            context |= _passages(source, question)
        elif question.conditions and not question.words:
            context |= _documents(source, question, after)
    except SluiceError as error:
        # The plain list of documents needs no index, so it stays.
        context["error" if is_asked else "no_facets"] = _in_words(error)
    return context


def _builder(question: Question) -> dict[str, Any]:
    rows = [(condition, question.toggling(condition)) for condition in question.conditions]
    return {
        "conditions": [*rows, (Condition("", "=", ""), "")],
        "operators": OPERATORS,
        "filter_json": question.filter and json.dumps(question.filter, ensure_ascii=False),
    }


def _documents(source: Source, question: Question, after: str) -> dict[str, Any]:
    found = filter_documents(
        source.tenant, question.filter, sources=[source], limit=PAGE_SIZE, cursor=after or None
    )
    return {
        "documents": with_statuses(source.tenant, found.results),
        "matching": found.count,
        "older": found.next,
        "warnings": found.warnings,
    }


def _passages(source: Source, question: Question) -> dict[str, Any]:
    found = search(
        source.tenant,
        question.words,
        filter=question.filter,
        sources=[source.code],
        mode="hybrid" if conf().EMBEDDER else "keyword",
        limit=HITS,
    )
    hits = [
        {
            "url": passage_url(result.document, result.ordinal),
            "name": result.document.name,
            "page": result.page,
            "score": result.score,
            "parts": list(_highlighted(result)),
        }
        for result in found.results
    ]
    return {"hits": hits, "warnings": found.warnings}


def _highlighted(result: Result) -> Iterator[tuple[str, bool]]:
    done = 0
    for start, end in result.highlights:
        yield result.text[done:start], False
        yield result.text[start:end], True
        done = end
    yield result.text[done:], False


def _keys_and_facets(source: Source, question: Question) -> dict[str, Any]:
    used = [each["key"] for each in summarize(source.tenant, sources=[source], values=0)["keys"]]
    # Where any condition will do, a click widens the result, so the values come from all.
    found = filter_documents(
        source.tenant,
        None if question.any_will_do else question.filter,
        sources=[source],
        limit=0,
        facets=_dividing(source, used[:FACETS]),
        facet_limit=FACET_VALUES,
    )
    return {
        "keys": [*used[:SUGGESTED_KEYS], *BUILT_IN],
        "facets": [
            {"key": key, "values": [_choice(question, key, count) for count in counts]}
            for key, counts in found.facets.items()
            if counts
        ],
    }


def _dividing(source: Source, keys: list[str]) -> list[str]:
    """Not keys such as ids, whose values never repeat in a sample: they are slow to count, too."""
    newest = Document.objects.filter(source=source).order_by("-number")
    since = newest.values_list("created_at", flat=True)[SAMPLE:].first()
    sample = {"key": "$created_at", "op": ">=", "value": since.isoformat()} if since else None
    found = filter_documents(
        source.tenant, sample, sources=[source], limit=0, facets=keys, facet_limit=FACET_VALUES
    )
    return [
        key
        for key, counts in found.facets.items()
        if len(counts) < FACET_VALUES or counts[0]["count"] > 1
    ]


def _choice(question: Question, key: str, count: Count) -> dict[str, Any]:
    condition = Condition(key, "=", spell(count["value"]))
    return {
        "text": condition.value,
        "count": count["count"],
        "address": question.toggling(condition),
        "chosen": condition in question.conditions,
    }


def _in_words(error: SluiceError) -> str:
    """A place in the filter's JSON is told as the row of the builder."""
    place = CONDITION.search(error.path or "")
    if place is None:
        return error.message
    why = error.message.removeprefix(f"{error.path}: ")
    return _("Condition %(number)d: %(why)s") % {"number": int(place[1]) + 1, "why": why}
