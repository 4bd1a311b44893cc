import gzip
import tracemalloc
from datetime import date
from io import BytesIO

import pytest
from openpyxl import Workbook

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing import import_path
from sluice.ingestion.models import Document, Source
from tests.importing.conftest import stored

CLEAN = (
    "id,name,text,price,sold\n"
    "a,Café,Grüße aus Köln und schöne Äpfel für alle,1234.5,2024-03-25\n"
    "b,Tea,Über die Brücke müssen wir gehen,2.25,2024-04-01\n"
)
EXPECTED = {
    "a": {"id": "a", "price": 1234.5, "sold": "2024-03-25"},
    "b": {"id": "b", "price": 2.25, "sold": "2024-04-01"},
}
GERMAN = (
    CLEAN.replace(",", ";")
    .replace("1234.5", "1.234,50 €")
    .replace("2.25", "2,25 €")
    .replace("2024-03-25", "25.03.2024")
    .replace("2024-04-01", "01.04.2024")
)


def workbook():
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Stock")
    for row in [["Stock list"], [], *(line.split(",") for line in CLEAN.splitlines())]:
        if row[:1] in (["a"], ["b"]):
            row[3:] = float(row[3]), date.fromisoformat(row[4])
        sheet.append(row)
    book.save(file := BytesIO())
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german excel": GERMAN.encode("cp1252"),
    "title and blank rows": "Stock list,,,,\n,,,,\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "day first": CLEAN.replace("2024-03-25", "25/03/2024").replace("2024-04-01", "1/4/2024"),
    "month first": CLEAN.replace("2024-03-25", "3/25/24").replace("2024-04-01", "4/1/24"),
    "headers": CLEAN.replace("name,text", " NAME ,Text"),
    "totals": CLEAN + "Total,,,1236.75,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": workbook(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_is_the_same_however_it_was_saved(load, saved):
    assert str(load(SAVED[saved])) == "2 created"
    assert stored() == EXPECTED
    assert str(load(CLEAN)) == "2 unchanged"
    assert Document.objects.get(external_id="a").name == "Café"


@pytest.mark.parametrize(
    ("content", "layout"), [(SAVED["utf-16 tabs"], {}), (CLEAN, {"id_column": "id"})]
)
def test_a_table_saved_as_txt_is_read_as_rows(load, content, layout):
    load(content, "rows.TXT", **layout)
    assert stored() == EXPECTED


@pytest.mark.parametrize("text", ["\tOne\n\tTwo\n", "Dear Anna,\na\tb\nc\td\n", "a,b\nc,d\n"])
def test_other_text_is_one_document(load, text):
    load(text, "letter.txt")
    assert list(stored()) == ["letter.txt"]


def test_a_tables_options_are_refused_for_a_document(load):
    with pytest.raises(Invalid, match="a.md goes in as one document"):
        load("# Title", "a.md", id_column="id")


def column(load, cells, **layout):
    rows = "".join(f"r{at};Text;{cell}\n" for at, cell in enumerate(cells))
    load(f"id;text;value\n{rows}", **layout)
    return [metadata.get("value") for metadata in stored().values()]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12"], ["007", "12"]),
        (["3.10", "3.9"], ["3.10", "3.9"]),
        (["2008.0", "", "n/a"], [2008, None, None]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["(5)", "1 000"], [-5, 1000]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["($4.00)", "$ (4.00)", "-$4", "$-4", "$   1,200.50"], [-4, -4, -4, -4, 1200.5]),
        (["$5.50", " $-   ", "$ -", "-"], [5.5, 0, 0, None]),
        (["(4,50 €)", "-4,50 €", "4,50- €", "-   €"], [-4.5, -4.5, -4.5, 0]),
        (["(12%)", "-12%"], [-12, -12]),
        (["3 out 10", "1.2.10"], ["3 out 10", "1.2.10"]),
        (["TRUE", "false"], [True, False]),
        (["NA", "DE"], ["NA", "DE"]),
        (["01/02/2024"] * 1500 + ["13/02/2024"], ["2024-02-01"] * 1500 + ["2024-02-13"]),
    ],
)
def test_a_columns_type_comes_from_all_of_it(load, cells, values):
    assert column(load, cells) == values


@pytest.mark.parametrize(
    ("cells", "option", "layout", "values"),
    [
        (["01/02/2024"], "--date-order dmy", {"date_order": "dmy"}, ["2024-02-01"]),
        (["1,234"], "--decimal ,", {"decimal": ","}, [1.234]),
        (["1.234"], "--type value=text", {"types": {"VALUE": "text"}}, ["1.234"]),
    ],
)
def test_an_ambiguous_column_is_named_before_any_write(load, cells, option, layout, values):
    with pytest.raises(Invalid, match="column 'value' are ambiguous: row 2 has") as doubt:
        column(load, cells)
    assert option in doubt.value.message
    assert not Source.objects.exists()
    assert column(load, cells, **layout) == values


@pytest.mark.parametrize("types", [{}, {"value": "dmy"}])
def test_a_date_is_the_same_however_it_is_spelt(load, types):
    cells = [
        *["25-Mar-24", "25 MAR 2024", "March 25th 2024", "Monday, March 25, 2024", "2024/3/25"],
        *["2024.03.25", "2024年3月25日", "2024년 3월 25일", "25. März 2024", "25-Mrz-24"],
        *["25 mars 2024", "25 de marzo de 2024", "25 марта 2024 г.", "25 marca 2024"],
    ]
    assert column(load, cells, types=types) == ["2024-03-25"] * len(cells)


def test_a_time_keeps_its_zone(load):
    times = {
        "25/03/2024 14:30 +01:00": "2024-03-25T14:30:00+01:00",
        "25/03/2024 14:30 GMT-5": "2024-03-25T14:30:00-05:00",
        "01/02/2024 09:00 UTC": "2024-02-01T09:00:00Z",
        "25-Mar-24 12:05 AM": "2024-03-25T00:05:00",
        "2024-03-25 14:30:01.5+0530": "2024-03-25T14:30:01.500000+05:30",
    }
    assert column(load, times) == list(times.values())


@pytest.mark.parametrize("cell", ["5 listopada 2024", "Mar-24", "03/2024", "25/03/2024 9:00 CST"])
def test_dates_that_cannot_be_read_are_pointed_out(load, cell):
    assert "Column 'due' is kept as text: row 2" in load(f"id,text,due\na,A,{cell}\n").notes[0]
    assert stored()["a"]["due"] == cell


@pytest.mark.parametrize(("latest", "year"), [(2025, 1955), (2055, 2055)])
def test_a_two_digit_year_far_ahead_must_be_declared(load, latest, year):
    cells = ["25/03/55", "14-Jul-85"]
    with pytest.raises(Invalid, match="row 2 has '25/03/55'.* 1955 or 2055.*--latest-year"):
        column(load, cells)
    assert column(load, cells, latest_year=latest) == [f"{year}-03-25", "1985-07-14"]


def test_a_two_digit_year_just_ahead_is_in_doubt_only_beside_old_ones(load):
    soon = date.today().year + 2
    assert "--latest-year" in load(f"id,text,due\na,A,25/03/{soon % 100}\n").notes[0]
    assert stored()["a"]["due"] == f"{soon}-03-25"
    with pytest.raises(Invalid, match="years in column 'value' are ambiguous"):
        column(load, [f"25/03/{soon % 100}", "25/03/85"])


def test_a_spreadsheets_day_counts_are_pointed_out_and_can_be_declared(load):
    assert "--type value=date" in load("id,text,value\nr0,Text,45376\n").notes[0]
    assert column(load, ["45376"], types={"value": "date"}) == ["2024-03-25"]


def test_a_sources_declared_fields_settle_a_column(load, source):
    source.fields = [{"key": "value", "type": "keyword"}]
    source.save()
    assert column(load, ["1.234", "5"]) == ["1.234", "5"]


def test_bad_rows_are_reported_by_number_and_cost_only_themselves(load):
    report = load(
        'Title\n\nid,text,n\na,"Two\nlines",1\nb,Stray,comma,2\nc,,3\na,Again,4\n'
        'd,Word,many\ne,"Open,5\nf,Fine,6\n',
        types={"n": "number"},
    )
    assert [problem[:6] for problem in report.problems] == [f"Row {n}:" for n in range(5, 10)]
    assert list(stored()) == ["a", "f"]


def test_a_workbooks_merged_cells_and_row_numbers_are_as_shown(load):
    book = Workbook()
    rows = [[], [], ["id", "text", "team"], ["a", "A", "x"], ["b", "B"], ["c", "C"], ["d"]]
    for row in rows:
        book.active.append([None, *row])
    book.active.merge_cells("D4:D5")
    book.save(file := BytesIO())
    assert load(file.getvalue(), "a.xlsx").problems == ["Row 7: It has no text in 'text'."]
    assert [metadata.get("team") for metadata in stored().values()] == ["x", "x", None]


def test_rows_without_ids_are_added_once(load):
    assert str(load("text,team\nSame,x\nSame,y\nSame,x\n")) == "1 repeated, 2 created"
    assert str(load("TEAM;Text\ny;Same\nx;Same\n")).endswith(("unchanged", "metadata updated"))
    assert Document.objects.count() == 2


def test_a_row_without_a_text_column_is_its_own_text(load):
    load("book_id,title,year\n1,Emma,1815\n")
    document = Document.objects.get(external_id="1", name="Emma")
    assert document.latest.text == "Emma\nbook_id: 1\nyear: 1815"


def test_json_lines_are_stored_as_sent(load):
    lines = [
        '{"external_id": "a", "name": "A", "text": "x", "metadata": {"v": "1,5", "n": [1]}}',
        "",
        '{"external_id": "b", "text": "x"',
        '{"_id": 7, "title": "T", "text": "x", "year": 2020}',
        '{"external_id": "c", "text": "x", "metadata": {"$id": 1}}',
        "[]",
    ]
    report = load(gzip.compress("\n".join(lines).encode()), "rows.jsonl.gz")
    assert stored() == {"a": {"v": "1,5", "n": [1]}, "7": {"title": "T", "year": 2020}}
    assert sorted(problem[:5] for problem in report.problems) == ["Row 3", "Row 5", "Row 6"]


@pytest.mark.parametrize(
    ("content", "name", "layout", "message"),
    [
        ("", "a.csv", {}, "empty"),
        ('[{"text": "x"}]', "a.jsonl", {}, "not JSON Lines"),
        (gzip.compress(b'{"text": "x"}\n' * 5000)[:-9], "a.jsonl.gz", {}, "incomplete gzip"),
        (workbook()[:900], "a.xlsx", {}, "damaged"),
        (workbook(), "a.xlsx", {"sheet": "Other"}, "no such sheet"),
        (CLEAN, "a.csv", {"id_column": "sku"}, "no column 'sku'"),
        (CLEAN, "a.csv", {"encoding": "ascii"}, "--encoding"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_writes_nothing(load, content, name, layout, message):
    with pytest.raises(Invalid, match=message):
        load(content, name, **layout)
    assert not Source.objects.exists()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tenant, tmp_path):
    def peak(rows):
        path = tmp_path / f"{rows}.csv"
        path.write_text("id,text\n" + "".join(f"r{n},{'word ' * 2000}\n" for n in range(rows)))
        tracemalloc.start()
        import_path(tenant, f"s{rows}", path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)  # imports what it needs
    assert peak(5000) - peak(2000) < 6_000_000  # of 30 MB more, while bounded caches fill


@pytest.mark.slow
def test_real_catalogues_import_once(tenant, shared_data):
    assert str(import_path(tenant, "books", shared_data / "goodbooks.csv")) == "10,000 created"
    assert str(import_path(tenant, "books", shared_data / "goodbooks.csv")) == "10,000 unchanged"
    book = Document.objects.get(external_id="2").metadata
    assert (book["original_publication_year"], book["average_rating"]) == (1997, 4.44)
    assert book["isbn"] == "439554934"
    assert str(import_path(tenant, "peps", shared_data / "peps.jsonl.gz")) == "701 created"
