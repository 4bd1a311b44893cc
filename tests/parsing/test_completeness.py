"""Text that a file keeps apart from its body, and tables that could lose their shape."""

import datetime
from email.message import EmailMessage
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment

from sluice.ingestion.parsing import read
from tests.parsing.making import docx, line, odf, p, pdf, sample, saved, text_of, zipped


def edited(content, part, old, new):
    source = ZipFile(BytesIO(content)).read(part).decode()
    assert old in source
    return zipped({part: source.replace(old, new, 1)}, content)


def test_rtf_keeps_notes_boxes_and_margins_and_accepts_changes():
    source = (
        rb"{\rtf1{\header Draft\par}{\headerf Draft\par}{\footer 1\par}"
        rb"Fees{\super\chftn{\*\footnote\chftn\pard\plain In May}} "
        rb"{\deleted fall{\footnote Gone}}rise\deleted  never\deleted0  soon\par "
        rb"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt Boxed\par}}{\shprslt Boxed}}Signed\par}"
    )
    assert text_of(source).split("\n\n") == ["Fees rise soon", "In May", "Signed", "Boxed", "Draft"]


def test_rtf_keeps_its_columns_after_a_merged_cell():
    source = (
        rb"{\rtf1\trowd\cellx2010\cellx3000\intbl Both\cell C\cell\row"
        rb"\trowd\cellx1000\cellx2000\cellx3000\intbl 1\cell 2{\footnote Net\par}\cell 3\cell\row}"
    )
    assert text_of(source) == "| Both | | C |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n\nNet"


def test_a_pdf_form_has_its_answers_after_their_labels():
    def field(y, entries):
        return f"/Subtype /Widget /Rect [200 {y - 3} 300 {y + 9}] {entries}"

    fields = [
        field(688, "/FT /Ch /Ff 131072 /T (f2) /TU (Quay) /Opt [[(n) (North)]] /V (n)"),
        field(700, "/FT /Tx /T (name) /V (Ada)"),
        field(676, "/FT /Btn /T (paid) /V /Yes /AS /Yes /AP << /N << /Yes 4 0 R >> >>"),
        field(676, "/FT /Btn /T (late) /V /Off /AS /Off /AP << /N << /Yes 4 0 R >> >>"),
        field(676, "/FT /Tx /T (blank)"),
        field(676, "/FT /Tx /Ff 8192 /T (password) /V (secret)"),
        "/Subtype /FreeText /Rect [50 600 90 610] /Contents (Typed)",
    ]
    page = line("Who?", 700) + line("Where?", 688) + line("Paid?", 676)
    assert text_of(pdf(page, fields=fields)).splitlines() == [
        *("Who?", "name: Ada", "Where?", "Quay: North", "Paid?", "paid: Yes", "Typed")
    ]


def test_a_pdfs_table_holds_together_with_cells_of_one_digit():
    rows = [("Item", "Qty", "Price"), ("Tent", 4, 120), ("Rope", 9, 8), ("Lamp", 12, 15)]
    page = "".join(
        line(cell, 700 - 40 * down, 50 + 150 * across)
        for down, row in enumerate(rows)
        for across, cell in enumerate(row)
    )
    assert text_of(pdf(page)) == (
        "| Item | Qty | Price |\n| --- | --- | --- |\n"
        "| Tent | 4 | 120 |\n| Rope | 9 | 8 |\n| Lamp | 12 | 15 |"
    )


@pytest.mark.parametrize("has_picture", [False, True])
def test_mail_has_its_plain_body_if_the_html_has_no_text(has_picture):
    message = EmailMessage()
    message["Subject"] = "Tide"
    message.set_content("It turns.")
    message.add_alternative('<p>&nbsp;<img src="cid:a">', subtype="html")
    if has_picture:
        message.get_payload(1).add_related(b"x", "image", "png", cid="<a>", disposition="inline")
    assert text_of(bytes(message), "a.eml") == "Tide\n\nIt turns."


def test_word_reads_an_imported_part_in_its_place_or_warns():
    content = docx(p("Before") + '<w:altChunk id="aFChunk"/>' + p("After"), aFChunk="")
    page = zipped({"word/aFChunk.xml": "<html><h1>Fees</h1><p>Inside</html>"}, content)
    assert text_of(page) == "Before\n\nFees\n\nInside\n\nAfter"
    locked = zipped({"word/aFChunk.xml": sample("locked-guide.odt")}, content)
    assert "imported part aFChunk.xml was not read" in read(locked, "a").warnings[0]


def test_odt_has_its_headers_and_footers_once():
    page = "<page><s:header><t:p>Draft</t:p></s:header><s:footer>{}</s:footer></page>"
    pages = page.format("<t:p>1</t:p>") + page.format("<t:p>Harbour Office</t:p>")
    content = odf(
        "<body><text><t:p>Fees</t:p></text></body>", f"<master-styles>{pages}</master-styles>"
    )
    assert text_of(content) == "Fees\n\nDraft\nHarbour Office"


def test_xlsx_has_its_notes_and_text_boxes():
    book = openpyxl.Workbook()
    book.active["A1"] = "Fees"
    book.active["A1"].comment = Comment("Net", "Ada")
    link = '<Relationship Id="box" Type="x/drawing" Target="box.xml"/></Relationships>'
    content = edited(saved(book), "xl/worksheets/_rels/sheet1.xml.rels", "</Relationships>", link)
    box = '<a xmlns="urn:drawing"><sp><p><r><t>Boxed</t></r></p></sp></a>'
    content = zipped({"xl/worksheets/box.xml": box}, content)
    assert text_of(content) == "Sheet\n\nFees\n\nBoxed\n\nNote: Net"


def test_ods_has_its_notes_and_long_durations():
    row = (
        '<table:table-row><table:table-cell office:value-type="time" '
        'office:time-value="PT36H00M00S"><office:annotation><text:p>Net</text:p>'
        "</office:annotation></table:table-cell></table:table-row><table:table-row"
    )
    text = text_of(edited(sample("fees.ods"), "content.xml", "<table:table-row", row))
    assert "\n36:00:00\n" in text and "Note: Net" in text


def test_xlsx_gives_a_duration_in_hours():
    book = openpyxl.Workbook()
    book.active.append([datetime.timedelta(hours=36), datetime.timedelta(minutes=-90)])
    assert text_of(saved(book)) == "Sheet\n\n36:00:00 | -01:30:00"


def test_xlsx_warns_of_a_formula_with_no_saved_value():
    book = openpyxl.Workbook()
    book.active.append([1, "=A1*2"])
    [warning] = read(saved(book), "a").warnings
    assert "no saved value" in warning and "Sheet" in warning
    blank = edited(saved(book), "xl/worksheets/sheet1.xml", '<c r="B1"', '<c r="B1" t="str"')
    assert read(blank, "a").warnings == []


def test_xlsx_warns_of_a_superscript_that_changes_a_number():
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    assert "superscript" in read(saved(book), "a").warnings[0]
