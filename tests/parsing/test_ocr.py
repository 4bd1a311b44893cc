from io import BytesIO

import pytest

from sluice.ingestion.parsing import read
from tests.parsing.making import SCAN, failure, line, pdf

pytestmark = pytest.mark.slow
pytest.importorskip("rapidocr")


def scan(kind, pages=1):
    import pypdfium2

    page = pypdfium2.PdfDocument(pdf(line("Ships wait outside the lock", 700, size=16)))[0]
    picture, stream = page.render().to_pil(), BytesIO()
    picture.save(
        stream,
        kind,
        **{"save_all": True, "append_images": [picture] * (pages - 1)} if pages > 1 else {},
    )
    return stream.getvalue()


@pytest.mark.parametrize(("kind", "pages"), [("PNG", 1), ("PDF", 1), ("TIFF", 2)])
def test_scans_are_read(kind, pages):
    assert [(chunk.page, chunk.text) for chunk in read(scan(kind, pages), "scan").chunks] == [
        (page + 1, "Ships wait outside the lock") for page in range(pages)
    ]


def test_a_picture_without_text_says_so():
    error = failure(pdf(SCAN))
    assert error.code == "no_text" and "extra" not in error.message
