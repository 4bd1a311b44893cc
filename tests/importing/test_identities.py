import pytest

from sluice.ingestion.errors import Invalid
from tests.importing.conftest import stored

BOOKS = "book_id,name\n1,A\n2,B\n"
PRICES = "name,price,sold\nA,1.50,2024-03-25\nB,2.50,n/a\n"


@pytest.mark.parametrize(
    ("first", "second", "created", "refused"),
    [
        (BOOKS, BOOKS + ",C\n", 1, 0),
        (BOOKS, "book_id,name\n1.0,A\n2.0,B\n,C\n", 1, 0),
        (BOOKS, BOOKS + "3,C\n3,D\n", 1, 1),
        (BOOKS, "name,Book ID\nA,1\nB,2\n", 0, 0),
        (PRICES, "Name;Sold;Price\nA;25.03.2024;1,5\nB;;2,5\n", 0, 0),
        (PRICES, PRICES + "C,ask us,never\n", 1, 0),
        ('text\n"Two\nlines"\n', 'text\r\n"Two\r\nlines"\r\n', 0, 0),
    ],
)
def test_a_small_change_does_not_add_the_other_rows_again(load, first, second, created, refused):
    load(first)
    before = list(stored())
    assert load(second).refused == refused
    assert list(stored())[: len(before)] == before
    assert len(stored()) == len(before) + created


def test_a_first_column_whose_ids_repeat_is_a_doubt(load):
    orders = "customer_id,item\n1,A\n1,B\n2,C\n"
    with pytest.raises(Invalid, match="'customer_id' looks like the rows' id.*--id-column ''"):
        load(orders)
    assert str(load(orders, id_column="")) == "3 created"


def test_rows_that_differ_only_in_spelling_are_both_kept(load):
    table = "name,version\nPython,3.1\nPython,3.10\nPython,3.10\n"
    assert str(load(table)) == "1 repeated, 2 created"
    assert str(load(table)) == "1 repeated, 2 unchanged"
