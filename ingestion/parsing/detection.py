"""Tells a file's format from its content. Its name only settles what content leaves open."""

import csv
import json
import re
from io import StringIO
from itertools import islice, takewhile

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.catalogue import FORMATS, named
from sluice.ingestion.parsing.file import File, extension_of
from sluice.ingestion.tables import Unclosed, delimited_rows, header_index

_SIGNATURES = re.compile(
    rb"""(?P<zip>PK\x03\x04|PK\x05\x06)
    | (?P<compound>\xd0\xcf\x11\xe0)
    | (?P<rtf>(?:\xef\xbb\xbf)?\s*\{\\rtf)
    | (?P<png>\x89PNG) | (?P<jpg>\xff\xd8\xff) | (?P<gif>GIF8[79]a..[^a-z ]) | (?P<bmp>BM.{4}\0{4})
    | (?P<tiff>II\*\0|MM\0\*) | (?P<webp>RIFF.{4}WEBP)
    | (?P<packed>\x1f\x8b|7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd
        |.{257}ustar[ \0]+00)
    | (?P<pdf>(?:\xef\xbb\xbf)?\s*%PDF-|.{1,1024}?%PDF-\d\.\d\s+(?:%[\x80-\xff]|\d+\s0\sobj))""",
    re.S | re.X,
)
_CONTAINED = {
    "zip": ("docx", "pptx", "xlsx", "odt", "odp", "ods", "epub"),
    "compound": ("doc", "xls", "msg"),
}
_STREAMS = {
    "WordDocument": "doc",
    "Workbook": "xls",
    "Book": "xls",
    "__properties_version1.0": "msg",
}
_SPECIAL_SECTORS = 0xFFFFFFFA
_OFFICE_FOLDERS = {"word": "docx", "ppt": "pptx", "xl": "xlsx"}
_TEXTUAL = ("html", "eml", "csv", "tsv", "json", "jsonl", "md", "txt")

_SAMPLE = 16_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PROLOGUE = r"(?:\s|<\?xml[^>]*+>|<!--.*?-->)*+"
_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body|meta|title)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PROLOGUE + r"<(?:div|p|h[1-6]|table|[uo]l|section|article|main|span|style|script)[\s>]",
    re.I | re.S,
)
_TAG = re.compile(r"</[a-z][a-z1-6]*>|<(?:br|p|hr)\s*/?>", re.I)
_MARKDOWN = re.compile(r"^(?:#{1,6} \S|```|\|? ?:?---+:? ?\|)|\]\(\S+\)", re.M)
_HEADERS = re.compile(r"(?:From [^\n]*+\n)?(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++")
_HEADER_NAME = re.compile(r"^([!-9;-~]+):", re.M)
_TRANSPORT = {"mime-version", "message-id", "received", "return-path", "content-type"}


def guess_media_type(name: str, head: bytes | None = None) -> str:
    """A quick guess from a file's first bytes, or without them for submitted text."""
    claimed = named(extension_of(name))
    if head is None:
        return FORMATS["md" if claimed == "md" else "txt"].media_type
    signature = _SIGNATURES.match(head)
    found = signature.lastgroup if signature else None
    if found in FORMATS:
        return FORMATS[found].media_type
    if claimed and claimed in (_CONTAINED.get(found, ()) if found else _TEXTUAL):
        return FORMATS[claimed].media_type
    return "application/octet-stream" if found or b"\0\0" in head else "text/plain"


def detect(file: File) -> str:
    """The key of the file's format."""
    signature = _SIGNATURES.match(file.content)
    match signature.lastgroup if signature else None:
        case None:
            return _text_format(file)
        case "zip":
            return _zip_format(file)
        case "compound":
            return _compound_format(file)
        case "packed":
            raise failures.unsupported("a compressed archive")
        case key:
            return key


def _zip_format(file: File) -> str:
    archive = file.archive
    if "META-INF/container.xml" in archive:
        return "epub"
    if "mimetype" in archive:
        declared = archive.read("mimetype").decode("latin-1")
        for key in _CONTAINED["zip"]:
            if declared.startswith(FORMATS[key].media_type):  # templates add a suffix
                return key
    if "_rels/.rels" in archive:
        from sluice.ingestion.parsing.formats.office import main_part

        if office := _OFFICE_FOLDERS.get(main_part(archive).partition("/")[0].lower()):
            return office
    raise failures.unsupported("a ZIP archive")


def _compound_format(file: File) -> str:
    if file.compound.exists("EncryptedPackage"):
        raise failures.encrypted("Office file")
    # A chain of sectors that leads past the end: olefile would read such a stream in part.
    if any(len(file.compound.fat) <= sector < _SPECIAL_SECTORS for sector in file.compound.fat):
        raise failures.corrupt("Office file")
    for stream, key in _STREAMS.items():
        if file.compound.exists(stream):
            return key
    if file.compound.exists("PowerPoint Document"):
        raise failures.unsupported("a PowerPoint 97-2003 presentation (save it as PPTX)")
    if file.compound.parsing_issues or not file.compound.listdir():
        raise failures.corrupt("Office file")
    raise failures.unsupported("in an old Microsoft format")


def _text_format(file: File) -> str:
    claimed = named(file.extension)
    if not file.text:
        raise failures.empty()
    sample = file.text[:_SAMPLE].rstrip("\0")
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 50 or not sample:
        if claimed and claimed not in _TEXTUAL:
            raise failures.corrupt(FORMATS[claimed].kind)
        raise failures.unsupported("in a binary format")
    if _PAGE.match(sample) or _is_html_fragment(sample, claimed):
        return "html"
    if _is_mail(sample, claimed):
        return "eml"
    if sample.lstrip().startswith(("{", "[")) and (key := _json_format(file.text, claimed)):
        return key
    if _is_table(sample, claimed):
        return "tsv" if sample.count("\t") >= sample.count("\n") > 0 else "csv"
    is_markdown = claimed == "md" or (claimed != "txt" and _MARKDOWN.search(sample))
    return "md" if is_markdown else "txt"


def _is_html_fragment(sample: str, claimed: str | None) -> bool:
    if claimed == "html":
        return bool(_TAG.search(sample) or sample.lstrip().startswith("<"))
    return bool(_FRAGMENT.match(sample) and _TAG.search(sample) and not _MARKDOWN.search(sample))


def _is_mail(sample: str, claimed: str | None) -> bool:
    headers = _HEADERS.match(sample)
    names = {name.lower() for name in _HEADER_NAME.findall(headers[0])} if headers else set()
    usual = len(names & {"from", "to", "subject", "date"})
    if claimed == "eml":
        return bool(usual or names & _TRANSPORT)
    # A memo also starts with From, To and Subject, and is better left as it is.
    return len(names & _TRANSPORT) > 1 or bool(names & _TRANSPORT and names & {"from", "subject"})


def _json_format(text: str, claimed: str | None) -> str | None:
    if claimed in ("json", "jsonl"):
        return claimed
    text = text.strip()
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    if end == len(text):
        return "json"
    return "jsonl" if text.startswith("\n" + text[0], end) else None


def _is_table(sample: str, claimed: str | None) -> bool:
    try:
        rows = list(islice(delimited_rows(StringIO(sample)), 40))
    except csv.Error:
        return False
    if claimed in ("csv", "tsv"):
        return any(len(row) > 1 for row in rows)
    if len(sample) == _SAMPLE:  # cut inside its last row, or inside a cell of several lines
        rows = list(takewhile(lambda row: not isinstance(row, Unclosed), rows[:-1]))
    rows = [row for row in rows[header_index(rows) :] if row]
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return False
    # Prose has a space after its commas, code ends lines with a semicolon and indents with tabs.
    header = rows[0]
    return (
        all(0 < len(cell) < 80 for cell in header[1:])
        and any(row[0] for row in rows)
        and ", ".join(header) not in sample
        and not _MARKDOWN.search(sample.partition(header[-1])[0])
    )
