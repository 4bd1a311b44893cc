import pytest

import sluice
from sluice.metadata.engines.infinity import database
from sluice.metadata.filters.tree import EVERYTHING
from sluice.metadata.indexes.base import Query
from tests.engines.backends import settle, using
from tests.engines.conftest import copy_of


@pytest.mark.slow
def test_no_reader_sees_an_update_half_done(request, transactional_db, tenant, add, monkeypatch):
    with using("infinity", request) as index:
        [document] = add({"a": "old", "b": "old"})
        settle()
        view = index.store.view(copy_of(index, tenant), without=())
        view.position, seen = 0, []
        insert = database.Database.insert

        def look():
            facets = view.find(Query(tree=EVERYTHING, facets=["a", "b"], facet_limit=9)).facets
            seen.append([(each.term, each.documents) for key in "ab" for each in facets[key]])

        def row_by_row(self, table, rows):
            for row in rows:
                insert(self, table, [row])
                look()

        monkeypatch.setattr(database.Database, "insert", row_by_row)
        sluice.update_metadata(tenant, document, {"a": "new", "b": "new"})
        settle()
        old, new = [("old", 1)] * 2, [("new", 1)] * 2
        assert seen == [old] * seen.count(old) + [new] * seen.count(new)
        assert (seen[0], seen[-1]) == (old, new)
