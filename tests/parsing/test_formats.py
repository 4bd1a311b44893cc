import datetime
import json
from email.message import EmailMessage

import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from sluice.ingestion.parsing import read
from tests.parsing.making import docx, failure, line, p, pdf, sample, saved, text_of, zipped

HEADER = "| Vessel | Berth | Fee |\n| --- | --- | --- |\n"
PROSE = "Ships wait outside the lock until the tide turns"


def outline(content, name="file"):
    return [(chunk.page, chunk.headings, chunk.text) for chunk in read(content, name).chunks]


@pytest.mark.parametrize("extension", ["doc", "docx", "odt", "rtf", "pdf", "epub"])
def test_a_document_keeps_its_text_table_and_properties(extension):
    reading = read(sample(f"guide.{extension}"), "no-extension", chunk_size=300)
    assert f"{PROSE}. Grüße, Привет, 港の案内." in reading.chunks[0].text
    assert (
        reading.properties.items() >= {"title": "Hafenführer", "author": "Harbour Office"}.items()
    )
    for number in range(1, 61):
        row = f"| Barge {number} | Quay {number % 7} | {number * 10} |"
        [chunk] = [chunk for chunk in reading.chunks if row in chunk.text]
        assert HEADER in chunk.text
        if extension != "epub":  # LibreOffice exports its headings as paragraphs
            assert chunk.headings == ["Harbour guide", "Fees"]


@pytest.mark.parametrize("extension", ["xls", "xlsx", "ods"])
def test_a_workbook_keeps_its_sheets_and_finds_the_header_below_a_title(extension):
    reading = read(sample(f"fees.{extension}"), "FEES.TXT")
    *fees, rules = reading.chunks
    assert "| Barge 1 | 2024-03-05 | 10.5 |" in fees[0].text
    assert fees[-1].text.startswith("| Vessel | Arrived | Fee | Paid |")
    assert (rules.page, rules.headings) == (2, ["Rules"])
    assert (reading.properties["pages"], reading.properties["title"]) == (2, "Hafenführer")


def test_cells_read_as_they_were_typed():
    book = openpyxl.Workbook()
    book.active.append(list("abcde"))
    book.active.append([9780439023480, 0.1 + 0.2, "a|b\nc", datetime.time(9, 30), False])
    assert "| 9780439023480 | 0.3 | a\\|b c | 09:30:00 | FALSE |" in text_of(saved(book))


def test_a_sheet_may_start_anywhere_but_not_span_billions_of_cells():
    book = openpyxl.Workbook()
    book.create_sheet("Empty")
    book.active["C3"] = "Fees"
    assert text_of(saved(book)) == "Sheet\n\nFees"
    book.active["XFD1048576"] = "stray"
    assert failure(saved(book)).code == "too_large"


def test_slides_keep_their_order_titles_notes_and_charts():
    talk = pptx.Presentation()
    untitled, titled = (talk.slides.add_slide(talk.slide_layouts[at]) for at in (6, 5))
    talk.slides._sldIdLst.append(talk.slides._sldIdLst[0])
    titled.shapes.title.text = "Traffic"
    titled.notes_slide.notes_text_frame.text = "Mention the tide"
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Barges", [12])
    untitled.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    assert outline(saved(talk)) == [
        (1, ["Traffic"], "Traffic\n\nMention the tide"),
        (2, [], "| | Barges |\n| --- | --- |\n| May | 12 |"),
    ]


def test_odp_keeps_slides_and_notes():
    first, second = outline(sample("talk.odp"))
    assert first[:2] == (1, ["Harbour guide"]) and "Mention the tide" in first[2]
    assert second == (2, [], "| Vessel | Fee |\n| --- | --- |\n| Barge 1 | 10 |")


def test_word_accepts_changes_and_keeps_notes_boxes_and_controls_once():
    box = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
    body = p(
        "Fees ",
        "<w:del><w:t>fall</w:t></w:del><w:ins><w:t>rise</w:t></w:ins>",
        '<w:footnoteReference w:id="2"/>',
        f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>",
        " soon",
    )
    content = docx(
        f"{body}<w:sdt><w:sdtContent>{p('Signed')}</w:sdtContent></w:sdt>",
        footnotes=f'<w:footnote w:id="2">{p("In May")}</w:footnote>',
        header=p("Draft"),
    )
    assert text_of(content).split("\n\n") == [
        "Fees rise soon",
        "In May",
        "Boxed",
        "Signed",
        "Draft",
    ]


def test_word_numbers_pages_where_word_broke_them_also_in_tables():
    turn = "<w:lastRenderedPageBreak/>"
    rows = [[p("a"), p("b")], [p("1"), p("2")], [p(turn, "3"), p(turn, "4")]]
    table = "".join(f"<w:tr><w:tc>{one}</w:tc><w:tc>{two}</w:tc></w:tr>" for one, two in rows)
    assert outline(docx(f"{p('One', turn, ' ends')}<w:tbl>{table}</w:tbl>{p(turn, 'Last')}")) == [
        (1, [], "One ends"),
        (2, [], "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        (3, [], "| a | b |\n| --- | --- |\n| 3 | 4 |"),
        (4, [], "Last"),
    ]


def test_word_knows_headings_in_styles_of_any_name():
    styles = (
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Mine"><w:basedOn w:val="berschrift1"/></w:style>'
    )
    content = docx(p('<w:pStyle w:val="Mine"/>', "Fees") + p("Text"), styles=styles)
    assert outline(content) == [(None, ["Fees"], "Fees\n\nText")]


@pytest.mark.parametrize(("stated", "pages"), [(2, [1, 2]), (5, [None])])
def test_odt_has_page_numbers_only_if_they_add_up(stated, pages):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    body = "<t:p>One</t:p><t:p><t:soft-page-break/>Two</t:p>"
    counts = f'<document-statistic m:page-count="{stated}"/>'
    parts = {
        "content.xml": f'<a xmlns:t="{space}:text:1.0"><body><text>{body}</text></body></a>',
        "meta.xml": f'<a xmlns:m="{space}:meta:1.0">{counts}</a>',
    }
    assert [page for page, *_ in outline(zipped(parts, sample("guide.odt")))] == pages


def test_a_pdfs_headings_are_larger_or_bold_and_set_apart():
    body = [line(PROSE, y) for y in (700, 688, 676, 610, 598)]
    sideways = "BT /F 30 Tf 0 1 -1 0 30 300 Tm (Received) Tj ET "
    first = [line("Guide", 740, size=18), *body[:3], line("Fees", 640, font="B"), *body[3:]]
    assert [chunk[:2] for chunk in outline(pdf("".join(first) + sideways, "", body[0]))] == [
        (1, ["Guide"]),
        (1, ["Guide", "Fees"]),
        (3, ["Guide", "Fees"]),
    ]


def test_a_pdfs_broken_words_are_joined_and_its_compounds_kept():
    lines = ["The harbour is well-known. This har-", "bour is well-", "known for its lock."]
    page = "".join(line(text, 700 - 12 * at) for at, text in enumerate(lines))
    assert "This harbour is well-known for" in text_of(pdf(page))


def test_html_reads_as_a_browser_shows_it():
    page = b"""<!DOCTYPE html><title>Guide</title><meta name=Author content="Harbour Office">
        <style>p {}</style><h1>Fe<b>es</b></h1><script>no()</script><p hidden>no</p>
        <div>One<div>t<i>w</i>o &amp;
          more</div>three<br>four</div><ul><li><p>Item</ul><pre>a\n  b</pre>"""
    reading = read(page, "page.pdf")
    assert reading.properties == {"title": "Guide", "author": "Harbour Office"}
    assert reading.chunks[0].text == "Fees\n\nOne\n\ntwo & more\n\nthree\nfour\n\n- Item\n\na\n  b"


def test_html_tells_tables_of_data_from_tables_of_layout():
    data = """<table><tr><th>Quay<th colspan=2>Use<tr><td rowspan=2>North<td><p>a<p>b<td>1
        <tr><td>c<td>2</table>"""
    assert text_of(f"<html><table><tr><td>Menu<td>{data}</table>".encode()) == (
        "Menu\n\n| Quay | Use | |\n| --- | --- | --- |\n| North | a b | 1 |\n| North | c | 2 |"
    )


def test_html_survives_deep_nesting_and_xhtmls_empty_tags():
    assert text_of(b'<html><title/><script src="a"/>' + b"<span>" * 5000 + b"deep") == "deep"


def test_json_keeps_paths_numbers_and_escaped_text():
    content = b'{"port": {"name": "K\\u00f6ln", "fee": 1.50, "tags": ["a", true]}}'
    assert text_of(content) == "port.name: Köln\nport.fee: 1.50\nport.tags: a, true"
    assert text_of(b'{"a": 1}\n{"a": 2}\n') == "a: 1\n\na: 2"


def test_faulty_json_is_read_as_text_with_a_warning():
    reading = read(json.dumps({"a": PROSE}, indent=1).encode()[:-3], "a.json")
    assert PROSE in reading.chunks[0].text
    assert "line 2" in reading.warnings[0]


def test_mail_has_one_body_and_its_readable_attachments():
    earlier, message = EmailMessage(), EmailMessage()
    earlier["Subject"] = "Earlier"
    earlier.set_content("The tide turns.")
    message["Subject"], message["From"] = "Grüße", "Büro <office@example.com>"
    message["Date"] = "Tue, 05 Mar 2024 11:30:00 +0100"
    message.set_content("See it in a browser")
    message.add_alternative("<p>Привет</p>", subtype="html", charset="koi8-r")
    for name in ("fees.xls", "locked-guide.odt"):
        message.add_attachment(sample(name), "application", "octet-stream", filename=name)
    message.add_attachment(earlier)
    reading = read(bytes(message), "saved")
    assert reading.properties == {
        "title": "Grüße",
        "author": "Büro <office@example.com>",
        "created": "2024-03-05T10:30:00Z",
    }
    assert reading.chunks[0].text.endswith("+0100\n\nПривет")
    assert reading.chunks[1].headings == ["Grüße", "Attachment: fees.xls", "Fees"]
    assert reading.chunks[-1].text.endswith("The tide turns.")
    [warning] = reading.warnings
    assert "locked-guide.odt" in warning and "encrypted" in warning


def test_mail_with_raw_headers_and_a_false_charset_is_read():
    source = "Subject: Grüße\nContent-Type: text/plain; charset=bogus\n\nSchöne Grüße aus Köln"
    assert text_of(source.encode(), "a.eml") == "Grüße\n\nSchöne Grüße aus Köln"


def test_outlook_mail_has_its_body_attachments_and_forwarded_messages():
    reading = read(sample("request.msg"), "request")
    assert reading.properties["created"] == "2024-03-05T10:30:00Z"
    assert reading.properties["author"] == "Harbour Office <office@example.com>"
    body, fees, earlier = (chunk.text for chunk in reading.chunks)
    assert "lock. Привет" in body and "| Barge 1 | 10 |" in fees and "at noon" in earlier


def test_rtf_reads_code_pages_and_characters_beyond_the_basic_plane():
    source = rb"{\rtf1\ansi\ansicpg1251 \'cf\'f0\'e8 \u-10179?\u-8704? C:\\cell\par}"
    assert text_of(source) == "При 😀 C:\\cell"
