"""The contract of an index, on every engine."""

import pytest

from tests.engines.backends import ENGINES, settle, using
from tests.metadata.contract import IndexContract
from tests.metadata.shelves import Shelf


class TestEngine(IndexContract):
    EXAMPLES = 5

    @pytest.fixture(autouse=True, params=ENGINES)
    def engine(self, request, transactional_db, sluice_settings):
        with using(request.param, request):
            yield

    def test_an_index_comes_with_the_first_write_and_goes_with_the_last_delete(
        self, shelf, monkeypatch
    ):
        """A write doesn't wait for the engine, so the test has to."""
        put = Shelf.put
        monkeypatch.setattr(Shelf, "put", lambda *a, **k: (put(*a, **k), settle())[0])
        super().test_an_index_comes_with_the_first_write_and_goes_with_the_last_delete(shelf)
