import pytest

from sluice.ingestion.errors import Invalid
from sluice.ingestion.models import Document
from sluice.ingestion.submission import submit
from sluice.metadata.export import export_documents
from tests.importing.conftest import stored


def test_a_header_in_doubt_is_pointed_out_and_can_be_named(load):
    table = "Stock list, March 2024\nsku,colour\na,red\n"
    load(table, header_row=2, id_column="sku")
    assert stored() == {"a": {"sku": "a", "colour": "red"}}
    assert "may be a title or data. To change that, use --header-row" in load(table).notes[0]


@pytest.mark.parametrize("number", [0, 2, 9])
def test_a_header_row_that_is_not_there_is_refused(load, number):
    with pytest.raises(Invalid, match="header"):
        load("id,text\n\n1,A\n", header_row=number)


def test_a_header_loses_its_leading_dollar(load):
    report = load("id,text,$ amount,$,Price ($)\na,A,5,6,7\n")
    assert stored() == {"a": {"id": "a", "amount": 5, "column 4": 6, "Price ($)": 7}}
    assert "'$ amount' is called 'amount'" in report.notes[0]


def test_an_export_does_not_replace_its_documents(load, tenant, source):
    submit(tenant, source, name="A", text="Content", external_id="a")
    with pytest.raises(Invalid, match="an export from Sluice"):
        load("".join(export_documents(tenant, format="csv")))
    assert Document.objects.get().latest.text == "Content"
