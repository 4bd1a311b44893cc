import gzip
from importlib.util import find_spec

import pytest

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import Draft, guess_media_type, read
from sluice.ingestion.parsing.file import File, Job
from sluice.ingestion.parsing.reading import parse
from tests.parsing.making import SAMPLES, SCAN, docx, failure, line, pdf, sample, text_of, zipped

without_ocr = pytest.mark.skipif(find_spec("rapidocr") is not None, reason="OCR is installed.")
READABLE = sorted(p.name for p in SAMPLES.iterdir() if not p.name.startswith(("locked", "README")))


@pytest.mark.parametrize("name", ["a", "A.PDF", "a.txt", "a.docx", "a.xls"])
@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (b"<!-- saved -->\n<HTML><p>Hello", "text/html"),
        (b'[{"a": 1}]', "application/json"),
        (b"Vessel;Fee\nBarge;1,5\nTug;2\n", "text/csv"),
        (b"Vessel\tFee\nBarge\t1\nTug\t2\n", "text/tab-separated-values"),
        (b"From: a@example.com\nMessage-ID: <1@example.com>\n\nHello", "message/rfc822"),
        (b"Well, hello\nYes, indeed\nSo, goodbye\n", "text/plain"),
        (b"From: the office\nTo: all pilots\nSubject: fog\n\nA memo.", "text/plain"),
        (b"[1] Files start with %PDF-1.4 and so on.", "text/plain"),
        (b"int a;\nint b;\nint c;\n", "text/plain"),
    ],
)
def test_content_decides_the_format(content, media_type, name):
    assert read(content, name).media_type == media_type


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_and_line_ends_make_no_difference(encoding):
    text = "# Café\n\nDie schöne Frau aß für 5 € eine große Crème brûlée."
    assert text_of(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_table_is_known_though_its_sample_ends_inside_a_long_cell():
    cell = "A line of text, with more\n" * 40
    text = "id,title,body\n" + "".join(f'{n},Title,"{cell}"\n' for n in range(100))
    assert read(text.encode(), "a").media_type == "text/csv"


def test_the_first_accent_may_come_late():
    assert text_of(("Plain words. " * 30_000 + "Grüße").encode()).endswith("Grüße")


def test_a_media_type_is_guessed_at_submission():
    assert guess_media_type("a.txt", sample("guide.pdf")[:512]) == "application/pdf"
    assert guess_media_type("A.XLS", sample("fees.xls")[:512]) == "application/vnd.ms-excel"
    assert guess_media_type("a.pdf") == "text/plain"


@pytest.mark.parametrize("content", [b"", b" \n", b"\xef\xbb\xbf", "", " \n"])
def test_an_empty_document_says_so(content):
    assert failure(content, "a.pdf").code == "empty"


@pytest.mark.parametrize("name", ["guide.doc", "guide.odt", "fees.xls", "fees.ods"])
def test_an_encrypted_file_says_so(name):
    error = failure(sample(f"locked-{name}"))
    assert (error.code, error.permanent) == ("encrypted", True)


def test_a_protected_book_and_an_encrypted_message_say_so():
    lock = '<a><CipherReference URI="OEBPS/sections/section0001.xhtml"/></a>'
    book = zipped({"META-INF/encryption.xml": lock}, sample("guide.epub"))
    message = b"From: a@example.com\nContent-Type: application/pkcs7-mime\n\nMIAG"
    assert failure(book).code == failure(message).code == "encrypted"


@pytest.mark.parametrize("name", READABLE)
def test_a_truncated_file_says_so(name):
    content = sample(name)
    for share in (0.1, 0.5, 0.8):
        error = failure(content[: int(len(content) * share)], name)
        assert (error.code, error.permanent) == ("corrupt", True)


@pytest.mark.parametrize(
    "content", [zipped({"a.txt": "a"}), gzip.compress(b"a"), b"\x7fELF" + bytes(range(256)) * 9]
)
def test_an_unsupported_file_says_so(content):
    assert failure(content).code == "unsupported"


@pytest.mark.parametrize("content", [pdf(""), docx(""), b"<html><script>draw()</script>"])
def test_a_file_without_text_says_so(content):
    error = failure(content)
    assert error.code == "no_text" and "OCR" not in error.message


@without_ocr
@pytest.mark.parametrize(
    "content", [pdf(SCAN), pdf(*(SCAN + line(f"Scanner page {n}", 9) for n in (1, 2))), b"\x89PNG"]
)
def test_a_scan_names_the_extra(content):
    error = failure(content)
    assert error.code == "no_text" and "django-sluice[ocr]" in error.message


@without_ocr
def test_a_partly_scanned_pdf_names_the_pages_not_read():
    searchable = SCAN + "3 Tr " + line("Read before", 700)
    [warning] = read(pdf(line("Text", 700), SCAN, SCAN, "", SCAN, searchable), "a").warnings
    assert "not read: 2-3, 5." in warning


@pytest.mark.parametrize("name", ["guide.docx", "fees.xlsx", "guide.odt", "guide.epub"])
def test_an_archive_may_not_unpack_past_the_limit(sluice_settings, name):
    sluice_settings(MAX_UNPACKED_BYTES=1_000_000)
    error = failure(zipped({"padding": bytes(1_000_000)}, sample(name)))
    assert error.code == "too_large" and "1,000,000" in error.message


def test_entities_fetch_nothing(tmp_path):
    (tmp_path / "private").write_text("private")
    prologue = f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{tmp_path}/private">]>'
    assert text_of(docx("<w:p><w:t>Public &e;</w:t></w:p>", prologue)) == "Public"


def test_the_log_does_not_quote_a_file_that_cannot_be_read(caplog):
    cell = '<w:tc><w:tcPr><w:gridSpan w:val="private"/></w:tcPr></w:tc>'
    content = docx(f"<w:tbl><w:tr>{cell}{cell}</w:tr></w:tbl>")
    with pytest.raises(ProcessingError):
        parse(File(content, "a.docx", Job(parsers=(), deadline=0, max_unpacked=10**6)), Draft())
    assert "Could not parse" in caplog.text
    assert "private" not in caplog.text
