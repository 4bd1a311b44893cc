"""What every index must do. Subclass `IndexContract`, with a fixture that chooses the index."""

import json
from collections import Counter
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import transaction
from django.db.models import Model, QuerySet
from hypothesis import HealthCheck, given, settings

import sluice
from sluice.ingestion import signals
from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Change, Document, Ledger, Tenant
from sluice.ingestion.tenants import delete_tenant
from sluice.metadata.filters.binding import bind
from sluice.metadata.filters.evaluation import evaluate
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import Query
from sluice.metadata.indexes.records import readings
from sluice.metadata.standing import read_standing
from sluice.metadata.values.reading import FACET_LANES, ORDER_LANES
from tests.metadata import generated
from tests.metadata.shelves import Shelf, where

CASES = json.loads(Path(__file__).with_name("filters.json").read_text())
RED = where("colour", "=", "red")


@pytest.mark.django_db(transaction=True)
class IndexContract:
    EXAMPLES = 25

    @pytest.fixture
    def shelf(self, tenant):
        return Shelf(tenant)

    def test_every_case_has_its_answer(self, tenant):
        """Each case has a source of its own, so the others' documents must stay out of it."""
        shelves = [
            Shelf(tenant, f"s{at}").put(**case["documents"]) for at, case in enumerate(CASES)
        ]
        answers = {}
        for case, shelf in zip(CASES, shelves, strict=True):
            try:
                answers[case["name"]] = shelf.names(case["filter"], sources=[shelf.source])
            except Invalid:
                answers[case["name"]] = "refused"
        assert answers == {case["name"]: case["matches"] for case in CASES}

    def test_it_agrees_with_the_plain_evaluator_through_writes_and_rollbacks(self):
        slugs = count()

        @settings(
            max_examples=self.EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(generated.steps, generated.questions)
        def run(steps, questions):
            shelf = Shelf(Tenant.objects.create(slug=f"t{next(slugs)}"))
            for action, argument in steps:
                if action in ("commit", "roll back"):
                    with transaction.atomic():
                        for inner in argument:
                            _write(shelf, *inner)
                            _compare(shelf, questions[:1])
                        transaction.set_rollback(action == "roll back")
                else:
                    _write(shelf, action, argument)
                _compare(shelf, questions)
            delete_tenant(shelf.tenant)

        run()

    def test_built_in_keys_are_filtered(self, shelf):
        shelf.put(**{"Rome, at Dusk": {}, "b": {}})
        sluice.update(shelf.tenant, shelf.documents["b"], enabled=False)
        rome = shelf.documents["Rome, at Dusk"]
        Shelf(shelf.tenant, "other").put(c={})
        assert shelf.names(where("$id", "=", rome.id)) == [rome.name]
        assert shelf.names(where("$name", "=", "ROME, at dusk")) == [rome.name]
        assert shelf.names(where("$name", "=", "Rome")) == []
        assert shelf.names(where("$external_id", "in", ["B", "c"])) == ["c"]
        assert shelf.names(where("$source", "!=", "docs")) == ["c"]
        assert shelf.names(where("$enabled", "=", False)) == ["b"]
        assert shelf.names(where("$size", ">", len("Text of b"))) == [rome.name]
        assert shelf.names(where("$updated_at", ">", rome.updated_at)) == ["b", "c"]
        assert shelf.names(where("$created_at", ">", rome.created_at)) == ["c"]
        assert shelf.facet("$source") == [("docs", 2), ("other", 1)]

    def test_what_a_sync_no_longer_sends_is_found_by_seen_at(self, shelf):
        before = shelf.put(kept={}, dropped={}).documents["kept"].seen_at
        assert shelf.put(kept={}).documents["kept"].outcome == "unchanged"
        assert shelf.names(where("$seen_at", "<=", before)) == ["dropped"]

    def test_what_a_parser_finds_is_filtered(self, shelf):
        page = b"<html><head><title>Tides, Currents</title></head><body><p>Water</p></body></html>"
        sluice.submit(shelf.tenant, shelf.source, name="sea.html", file=page, inline=True)
        assert shelf.names(where("$file.title", "=", "tides, currents")) == ["sea.html"]

    def test_numbers_then_dates_then_text_then_no_value(self, shelf):
        values = {"none": None, "b": "B", "ten": "10", "day": "2020-01-01", "a": "a", "nine": 9}
        shelf.put(**{name: {"v": value} for name, value in values.items()}, wide={"v": [1, "z"]})
        up = ["wide", "nine", "ten", "day", "a", "b", "none"]
        assert shelf.names(order_by="V", limit=2) == up
        assert shelf.names(order_by="-v", limit=2) == ["wide", *up[-2:0:-1], "none"]

    @pytest.mark.parametrize("order_by", [None, "n", "-n"])
    def test_a_cursor_neither_skips_nor_repeats_while_others_change(self, shelf, order_by):
        shelf.put(**{f"d{n}": {"n": n % 3 or None} for n in range(12)})
        steady, seen, cursor = set(shelf.documents), [], None
        for turn in count():
            page = shelf.find(order_by=order_by, limit=3, cursor=cursor)
            seen += [document.name for document in page.results]
            if not (cursor := page.next):
                break
            sluice.delete(shelf.tenant, page.results[-1])
            sluice.update_metadata(shelf.tenant, page.results[0], {"turn": turn})
            shelf.put(**{f"new{turn}": {"n": turn % 3}})
        assert sorted(name for name in seen if name in steady) == sorted(steady)

    def test_facets_count_parts_in_their_own_spelling(self, shelf):
        shelf.put(
            a={"by": "Ash Roe, Bo Lin", "v": "3.10", "day": "5 March 2024", "ok": True},
            b={"by": ["ASH ROE", "ash roe"], "v": "3.1", "day": "2024-03-05", "ok": "true"},
            c={"by": "Cy", "v": 3.1},
        )
        assert shelf.facet("By") == [("Ash Roe", 2), ("Bo Lin", 1), ("Cy", 1)]
        assert shelf.facet("by", facet_limit=1) == [("Ash Roe", 2)]
        assert shelf.facet("by", where("v", "=", "3.1")) == [("ASH ROE", 1), ("Cy", 1)]
        assert shelf.facet("v") == [("3.1", 2), ("3.10", 1)]
        assert shelf.facet("day") == [("2024-03-05", 2)]
        assert shelf.facet("ok") == [(True, 2)]

    def test_a_key_that_nobody_has_any_more_is_a_warning(self, shelf):
        shelf.declare(planned="text")
        shelf.put(a={"old": 1, "box": {"in": 1}})
        asked = {
            "or": [where(key, "not empty") for key in ("old", "box", "planned", "$file.pages")]
        }
        assert shelf.find(asked).warnings == []
        sluice.update_metadata(shelf.tenant, shelf.documents["a"], {"old": None})
        assert ["'old'" in warning for warning in shelf.find(asked).warnings] == [True]

    def test_a_keyword_is_compared_exactly_and_only_in_its_source(self, shelf):
        shelf.declare(code="keyword")
        shelf.put(a={"code": "Ab"}, b={"code": "ab "}, c={"code": "Ab,x"}, d={"code": "7"})
        Shelf(shelf.tenant, "loose").put(e={"code": "AB, x"}, f={"code": "7"})
        assert shelf.names(where("code", "=", "Ab")) == ["a", "e"]
        assert shelf.names(where("code", "starts with", "ab")) == ["b", "e"]
        assert shelf.names(where("code", "=", 7)) == ["f"]
        assert shelf.names(where("code", ">", "Ab"), sources=["docs"]) == ["b", "c"]

    def test_a_changed_declaration_reads_the_stored_values_again(self, shelf):
        shelf.put(a={"day": "03/04/2024"}, b={"day": "soon"})
        april = where("day", ">=", "2024-04")
        assert shelf.names(april) == []
        shelf.declare({"key": "day", "type": "date", "date_order": "dmy"})
        assert shelf.names(april) == ["a"]
        assert shelf.names(where("day", "not empty")) == ["a", "b"]
        shelf.declare({"key": "day", "type": "date", "date_order": "mdy"})
        assert shelf.names(april) == []

    def test_long_values_are_matched_whole(self, shelf):
        start = "x" * 40_000
        shelf.put(a={"v": start + "a"}, b={"v": start + "b"})
        assert shelf.names(where("v", "=", start + "b")) == ["b"]
        assert shelf.names(where("v", "ends with", "xa")) == ["a"]

    def test_any_number_of_keys_and_values_works(self, shelf):
        shelf.put(a={f"k{n}": n for n in range(1500)}, b={"k1499": 70_000})
        assert shelf.names(where("k1499", "in", list(range(1500, 70_001)))) == ["b"]
        assert len(sluice.summarize(shelf.tenant, values=0)["keys"]) == 1500

    @pytest.mark.slow
    def test_there_is_no_cap_on_documents(self, shelf):
        shelf.put(**{f"d{n}": {"n": n} for n in range(11_000)})
        with suppress(sluice.SluiceError):  # on a loaded machine, it may still be catching up
            shelf.find()
        get_index().rebuild(shelf.tenant)
        names = shelf.names(where("n", ">=", 500), order_by="-n")
        assert names == [f"d{n}" for n in range(10_999, 499, -1)]

    def test_tenants_are_apart(self, shelf, outsider):
        theirs = Shelf(outsider).put(x={"colour": "red"}, y={"colour": "red"})
        assert shelf.put(a={"colour": "blue"}).names(RED) == []
        assert theirs.names(RED) == ["x", "y"]

    def test_an_index_comes_with_the_first_write_and_goes_with_the_last_delete(self, shelf):
        def exists():
            return shelf.tenant.uuid in get_index().tenants()

        assert (shelf.names(), exists()) == ([], False)
        shelf.put(a={}, b={})
        assert exists()
        sluice.delete_documents(shelf.tenant, all=True)
        assert (exists(), shelf.names()) == (False, [])
        assert shelf.put(c={}).names() == ["c"]
        delete_tenant(shelf.tenant)
        assert not exists()

    def test_tidying_drops_the_index_of_a_tenant_that_is_gone(self, shelf):
        assert shelf.put(a={}).names() == ["a"]
        Tenant.objects.filter(pk=shelf.tenant.pk).delete()
        signals.tidying.send(None)
        assert shelf.tenant.uuid not in get_index().tenants()

    def test_a_lost_index_is_rebuilt(self, shelf):
        assert shelf.put(a={"colour": "red"}, b={}).names(RED) == ["a"]
        get_index().drop(shelf.tenant.uuid)
        assert shelf.names(RED) == ["a"]

    def test_a_pruned_feed_rebuilds(self, shelf):
        assert shelf.put(a={"colour": "red"}, b={}).names(RED) == ["a"]
        with transaction.atomic():
            shelf.put(a={}).put(b={"colour": "red"})
            newest = Change.objects.latest("number")
            Change.objects.exclude(pk=newest.pk).delete()
        assert shelf.names(RED) == ["b"]

    @pytest.mark.parametrize("writes_since", [0, 1, 2])
    @pytest.mark.parametrize("atomic", [False, True])
    def test_a_restored_database_rebuilds(self, shelf, writes_since, atomic):
        shelf.put(a={"colour": "red"}, b={})
        backup = [Ledger.objects.get(), *Document.objects.all()]
        assert shelf.put(a={}).names(RED) == []
        get_index().rebuild(shelf.tenant)
        Change.objects.filter(number__gt=backup[0].feed_number).delete()
        for row in backup:
            Model.save(row)
        with transaction.atomic() if atomic else nullcontext():
            for turn in range(writes_since):
                shelf.put(b={"turn": turn})
            assert shelf.names(RED) == ["a"]

    def test_reindexing_mends_what_was_changed_behind_its_back(self, shelf):
        assert shelf.put(a={}).names(RED) == []
        QuerySet(Document).update(metadata={"colour": "red"})
        call_command("sluice_reindex", shelf.tenant.slug, verbosity=0)
        assert shelf.names(RED) == ["a"]
        assert get_index().saved_number(shelf.tenant) == Ledger.objects.get().feed_number


def _write(shelf, action, argument):
    with suppress(Invalid), transaction.atomic():  # it may break a declaration
        if action == "put":
            shelf.put(**argument)
        elif action == "delete":
            sluice.delete_documents(shelf.tenant, where("$name", "=", argument))
        else:
            shelf.declare(**{"id": argument} if argument else {})


def _compare(shelf, questions):
    standing = read_standing(shelf.tenant)
    view = get_index().view(shelf.tenant, standing.head)
    everyone = dict(readings(shelf.tenant, range(1, standing.head.last_number + 1)))
    for sent, name, descending in questions:
        try:
            tree = bind(standing.declared, sent).tree
        except Invalid:
            continue
        key = name.strip().lower()
        expected = {number: read for number, read in everyone.items() if evaluate(tree, read)}
        assert list(view.numbers(tree)) == list(expected)
        assert _pages(view, tree, key, descending) == _ordered(expected, key, descending)

        found = view.find(Query(tree=tree, facets=[key], facet_limit=3))
        terms = Counter(
            term for read in expected.values() for term in _terms(read, key, FACET_LANES)
        )
        commonest = sorted(terms.items(), key=lambda item: (-item[1], item[0]))[:3]
        assert found.count == len(expected)
        assert [(each.lane + each.term, each.documents) for each in found.facets[key]] == commonest

        keys = Counter(key for read in expected.values() for key in {key for key, _ in read})
        uses = {key: use.documents for key, use in view.keys(tree).items()}
        assert uses == {key: number for key, number in keys.items() if key[0] != "$"}
        present = any(f"{own}.".startswith(f"{key}.") for r in expected.values() for own, _ in r)
        assert set(view.present([key], tree)) == ({key} if present else set())


def _terms(reading, key, lanes):
    return [lane + term for lane in lanes for term in reading.get((key, lane), ())]


def _ordered(readings, key, descending):
    pick = max if descending else min
    places = [
        (pick(_terms(read, key, ORDER_LANES), default=None), n) for n, read in readings.items()
    ]
    return sorted((each for each in places if each[0]), reverse=descending) + sorted(
        (each for each in places if not each[0]), reverse=descending
    )


def _pages(view, tree, key, descending):
    places = []
    while len(places) < 100:
        after = places[-1] if places else None
        page = view.find(
            Query(tree=tree, limit=2, order_by=key, descending=descending, after=after)
        ).page
        places += page
        if len(page) < 2:
            break
    return places
