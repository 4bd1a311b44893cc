"""Superscripts, symbol fonts and equations."""

import pptx
import pytest
from lxml import etree

from sluice.ingestion.parsing import read
from tests.parsing.making import docx, line, odf, p, pdf, saved, text_of

HALF = "<m:f><m:fPr/><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>"
MATHML = """<math xmlns="http://www.w3.org/1998/Math/MathML"><semantics><mrow>
    <msqrt><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt><mo>=</mo>
    <mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></mfrac>
    </mrow><annotation>source</annotation></semantics></math>"""


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def equation(inner):
    return f'<m:oMath xmlns:m="urn:math">{inner}</m:oMath>'


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>2</sup> and 10<sup>-</sup><sup><b>6</b></sup>", "10^2 and 10^-6"),
        ("2<sup>n+1</sup>, 2<sup>x<sup>2</sup></sup>, x<sup>2</sup>y", "2^(n+1), 2^x^2, x^2 y"),
        ("1<sup>st</sup> H<sub>2</sub>O 5 m<sup>2</sup> A<sup>®</sup>", "1st H2O 5 m² A®"),
        ("101<sub>2</sub> 3<sup>1</sup>/<sub>2</sub>", "101_2 3 1/2"),
        ("<sup>1</sup>See Adam<sup>2</sup> and Eve<sup>[3]</sup>", "1 See Adam^2 and Eve[3]"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
        ("<h1>10<sup>2</sup></h1><table><td>10<sup>3</sup><td>a</table>", "10^2\n\n10^3 | a"),
        ("a <sup>never<p>closed", "a never\n\nclosed"),
        ('<font face=Symbol>m</font>g <span style="font-family:Symbol">£</span>3', "µg ≤3"),
        (MATHML, "√(x^2+1)= (a+b)/2"),
    ],
)
def test_html(markup, text):
    assert text_of(f"<html><meta charset=utf-8><body>{markup}".encode("utf-8-sig")) == text


def test_docx():
    raised = '<w:vertAlign w:val="superscript"/>'
    runs = [
        run("10") + run("1", raised) + run("2", raised),
        run(" Smith") + run("3", '<w:rStyle w:val="Mark"/>'),
        run(" H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O "),
        '<w:r><w:sym w:font="Symbol" w:char="F0A3"/><w:t>5 </w:t></w:r>',
        run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g "),
        '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:char="0000"/></w:r>',
    ]
    style = f'<w:style w:styleId="Mark"><w:rPr>{raised}</w:rPr></w:style>'
    content = docx(f"<w:p>{''.join(runs)}</w:p>", styles=style)
    assert text_of(content) == "10^12 Smith^3 H2O ≤5 µg ☑"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (HALF, "3 1/2"),
        ("<m:rad><m:deg/><m:e><m:t>x</m:t></m:e></m:rad>", "3√x"),
        (
            "<m:sSup><m:e><m:d><m:e><m:t>a+b</m:t></m:e></m:d></m:e>"
            "<m:sup><m:t>2</m:t></m:sup></m:sSup>",
            "3(a+b)^2",
        ),
        (
            '<m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr><m:sub><m:t>i=1</m:t></m:sub>'
            "<m:sup><m:t>n</m:t></m:sup><m:e><m:t>i</m:t></m:e></m:nary>",
            "3∑_(i=1)^n i",
        ),
    ],
)
def test_an_equation_in_docx(markup, text):
    assert text_of(docx(p("3", equation(markup)))) == text


def test_pptx():
    talk = pptx.Presentation()
    slide = talk.slides.add_slide(talk.slide_layouts[6])
    paragraph = slide.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    for text, height in [
        ("10", "0"),
        ("6", "30000"),
        (" H", "0"),
        ("2", "-25000"),
        ("O \uf06dg", "0"),
    ]:
        piece = paragraph.add_run()
        piece.text = text
        look = piece.font._element
        look.set("baseline", height)
        etree.SubElement(look, look.tag.replace("rPr", "sym"), typeface="Symbol")
    paragraph._p.append(etree.fromstring(equation(HALF)))
    assert text_of(saved(talk)) == "10^6 H2O µg 1/2"


def test_odt():
    own = (
        '<s:style s:name="T1" s:parent-style-name="Up"/>'
        '<s:style s:name="T2"><s:text-properties s:font-name="Symbol1"/></s:style>'
    )
    text = (
        '10<t:span t:style-name="T1">6</t:span> <t:span t:style-name="T2">\uf06dg</t:span> '
        '<d:frame><d:object x:href="./Object"/></d:frame> holds'
    )
    content = odf(
        f"<automatic-styles>{own}</automatic-styles><body><text><t:p>{text}</t:p></text></body>",
        '<styles><s:style s:name="Up"><s:text-properties s:text-position="33% 58%"/></s:style>'
        "</styles>",
        **{"Object/content.xml": MATHML},
    )
    assert text_of(content) == "10^6 µg √(x^2+1)= (a+b)/2 holds"


def test_rtf():
    source = (
        rb"{\rtf1{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2{\*\panose 05}Symbol;}}"
        rb"10{\super 6} H\sub 2\nosupersub O {\f1 \'a3}5 {\f1\u-3987?g} "
        rb'{\field{\*\fldinst SYMBOL 97 \\f "Symbol" \\s 12}{\fldrslt\f1\fs24}} end'
        rb"{\mmath{\*\moMath x}}}"
    )
    reading = read(source, "a")
    assert reading.chunks[0].text == "10^6 H2O ≤5 µg α end"
    assert "Equations were not read" in reading.warnings[0]


def test_pdf():
    def raised(text):
        return f"/F 7 Tf 4 Ts ({text}) Tj /F 10 Tf 0 Ts"

    page = f"BT /F 10 Tf 50 700 Td (Up to 10) Tj {raised('-6')} ( in 106, says Smith) Tj "
    page += f"{raised(3)} (, once) Tj ET "
    assert (
        text_of(pdf(page + line("in 1990-95", 688)))
        == "Up to 10^-6 in 106, says Smith^3, once\nin 1990-95"
    )
