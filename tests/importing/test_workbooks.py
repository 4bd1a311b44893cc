from io import BytesIO

import pytest
from openpyxl import Workbook

from tests.importing.conftest import stored


def workbook(value, code="General"):
    book = Workbook()
    sheet = book.create_sheet("Stock")
    for row in [[], [None, "id", "text", "value"], [None, 1, "A", value]]:
        sheet.append(row)
    sheet["B3"].number_format, sheet["D3"].number_format = "0000", code
    sheet["F9"].number_format = "0%"
    book.save(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "code", "shown", "expected"),
    [
        (0.07, "0%", "7%", 7),
        (-0.12345, "0.000%;[Red]-0.000%", "-12.345%", -12.345),
        (12, '0"%"', "12%", 12),
        (1234, "00000", "01234", "01234"),
        (12345, "000", "12345", 12345),
        (12345678, r"00000\-0000", "01234-5678", "01234-5678"),
    ],
)
def test_a_sheet_is_the_same_as_xlsx_and_as_csv(load, value, code, shown, expected):
    load(workbook(value, code), "a.xlsx")
    assert stored() == {"0001": {"id": "0001", "value": expected}}
    assert str(load(f"id,text,value\n0001,A,{shown}\n", decimal=".")) == "1 unchanged"


def test_a_formula_without_a_saved_value_is_named(load):
    assert "no saved value are read as empty: D3." in load(workbook("=B3*2"), "a.xlsx").notes[0]
