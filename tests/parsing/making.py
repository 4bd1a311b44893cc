"""Builds the tests' files."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import read

SAMPLES = Path(__file__).with_name("samples")
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def sample(name):
    return (SAMPLES / name).read_bytes()


def text_of(content, name="file"):
    return "\n\n".join(chunk.text for chunk in read(content, name).chunks)


def failure(content, name="file"):
    with pytest.raises(ProcessingError) as caught:
        read(content, name)
    return caught.value


def saved(document):
    stream = BytesIO()
    document.save(stream)
    return stream.getvalue()


def zipped(entries, base=None):
    stream = BytesIO()
    if base:
        old = ZipFile(BytesIO(base))
        entries = {name: old.read(name) for name in old.namelist()} | entries
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def docx(body, prologue="", **parts):
    """`parts` are named by the type of their link, such as `footnotes`."""

    def links(targets):
        each = (f'<Relationship Id="{k}" Type="x/{k}" Target="{v}"/>' for k, v in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    def part(inner):
        return f'<w:root xmlns:w="urn:word" xmlns:mc="urn:compatibility">{inner}</w:root>'

    return zipped(
        {
            "_rels/.rels": links({"officeDocument": "word/document.xml"}),
            "word/document.xml": prologue + part(f"<w:body>{body}</w:body>"),
            "word/_rels/document.xml.rels": links({name: f"{name}.xml" for name in parts}),
            **{f"word/{name}.xml": part(inner) for name, inner in parts.items()},
        }
    )


def p(*runs):
    inner = "".join(run if run.startswith("<") else f"<w:t>{run}</w:t>" for run in runs)
    return f"<w:p><w:r>{inner}</w:r></w:p>"


def odf(body, styles="", base="guide.odt", **parts):
    """`body` and `styles` are inside their parts' roots, with the prefixes t, s, d and x."""
    space = "urn:oasis:names:tc:opendocument:xmlns"
    root = (
        f'<a xmlns:t="{space}:text:1.0" xmlns:s="{space}:style:1.0" '
        f'xmlns:d="{space}:drawing:1.0" xmlns:x="urn:link">{{}}</a>'
    ).format
    return zipped({"content.xml": root(body), "styles.xml": root(styles), **parts}, sample(base))


def line(text, y, x=50, size=10, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def pdf(*pages, fields=()):
    """Each page is a content stream, with the fonts F and, in bold, B. `fields` are annotations."""
    links = " ".join(f"{3 + 2 * len(pages) + index} 0 R" for index in range(len(fields)))
    form = f"/AcroForm << /Fields [{links}] >>" if fields else ""
    fonts = "".join(
        f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>"
        for key, name in (("F", "Helvetica"), ("B", "Helvetica-Bold"))
    )
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [f"<< /Type /Catalog /Pages 2 0 R {form} >>"]
    objects.append(f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>")
    for stream in pages:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Annots [{links}] "
            f"/Resources << /Font << {fonts} >> >> /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    objects += [f"<< /Type /Annot {field} >>" for field in fields]
    body = "".join(f"{at} 0 obj\n{each}\nendobj\n" for at, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF".encode()
