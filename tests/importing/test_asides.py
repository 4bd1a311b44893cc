import pytest

from sluice.ingestion.models import Document

TABLE = "name,qty\nA,1\nB,2\n"


def names():
    return "".join(Document.objects.order_by("number").values_list("name", flat=True))


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (TABLE + "Subtotal,3\nC,4\nSub-total:,4\nGrand Total,7\n", "above: rows 4, 6, 7."),
        (TABLE + "C,4\nTOTAL,7\nSource: our survey\n", "footer: row 6."),
        (TABLE + "C,4\n,\nSource:,our survey\nNote: rounded,\n", "footer: rows 6, 7."),
        (TABLE + "\ufeffName,QTY\nC,4\n", "header: row 4."),
        (f"```csv\n{TABLE}C,4\n```\n", "fence: row 6."),
        ("name;qty\nA;1.000,5\nB;2,5\nC;1\nSumme;1.004,0\n", "above: row 5."),
        ("area,name,qty\nN,A,1\nN,B,2\nN Total,,3\nS,C,4\nS Total,,4\n", "above: rows 4, 6."),
    ],
)
def test_rows_that_are_not_data_are_left_out_and_named(load, table, note):
    report = load(table)
    assert (names(), report.refused) == ("ABC", 0)
    assert sum(told.startswith("Left out") and told.endswith(note) for told in report.notes) == 1


@pytest.mark.parametrize(
    ("row", "noted"),
    [
        ("Total,100", True),
        (",3", True),
        ("Note: buy milk,", True),
        ("\nC", True),
        ("Total Recall,3", False),
        ("Sum Total,3", False),
        ("name,3", False),
    ],
)
def test_a_row_that_could_be_data_is_kept(load, row, noted):
    report = load(f"{TABLE}{row}\n")
    assert str(report) == "3 created"
    assert any(note.startswith("Kept as data") for note in report.notes) == noted


def test_a_row_of_units_is_pointed_out(load):
    notes = load("name,price,weight\n,$,(kg)\nA,1,2\n").notes
    assert "Kept as data, though it may be the columns' units: row 2." in notes
