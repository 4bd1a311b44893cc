"""E-mail: its headers, its body and the attachments that can be read."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from email import message_from_bytes
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.decoding import decode, unix_lines
from sluice.ingestion.parsing.draft import Draft, one_line
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.html import write_html
from sluice.ingestion.parsing.reading import parse

MAX_NESTING = 8
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read_eml(file: File, draft: Draft) -> None:
    is_wide = b"\0" in file.content[:8]  # saved as UTF-16
    content = file.text.encode() if is_wide else file.content.removeprefix(b"\xef\xbb\xbf")
    message = message_from_bytes(content)
    if message.get_content_type() in _ENCRYPTED:
        raise failures.encrypted("message")
    headers = {name: _header(message[name]) for name in ("Subject", "From", "To", "Cc", "Date")}
    with suppress(ValueError, OverflowError):
        draft.describe(created=parsedate_to_datetime(headers["Date"]))
    write_headers(headers, draft)
    attachments = []
    for part in _parts(message):
        kind, name = part.get_content_type(), _header(part.get_filename())
        if kind in ("text/plain", "text/html") and not name:
            text = _decoded(_payload(part), part.get_content_charset())
            if kind == "text/html":
                write_html(text, draft)
            else:
                draft.paragraph(text)
        elif not _is_decoration(part):
            attachments.append((_payload(part), name or kind.replace("/", ".")))
    for content, name in attachments:
        write_attachment(file, content, name, draft)
    if any("CloseBoundary" in type(defect).__name__ for defect in message.defects):
        draft.warnings.append("The message was cut short, and its end is missing.")


def write_headers(headers: Mapping[str, str], draft: Draft) -> None:
    draft.describe(title=headers["Subject"], author=headers["From"])
    draft.heading(headers["Subject"], 0)
    shown = [f"{name}: {value}" for name, value in headers.items() if value and name != "Subject"]
    draft.paragraph("\n".join(shown))


def write_attachment(message: File, content: bytes, name: str, draft: Draft) -> None:
    name = one_line(name)[:150]
    if message.depth >= MAX_NESTING:
        draft.warnings.append(f"The attachment {name} was not read. It is nested too deeply.")
        return
    attached = Draft()
    try:
        parse(File(content, name, message.job, message.depth + 1), attached)
    except ProcessingError as error:
        if not error.permanent:
            raise
        draft.warnings.append(f"The attachment {name} was not read. {error.message}")
    else:
        draft.heading(f"Attachment: {name}", 1)
        draft.include(attached, below=1)
        draft.warnings += [f"{name}: {warning}" for warning in attached.warnings]


def _parts(part: Message) -> Iterator[Message]:
    """The leaves, with one of each set of alternatives. A forwarded message is a leaf."""
    inner = part.get_payload() if part.get_content_maintype() == "multipart" else None
    if not isinstance(inner, list):
        if inner is not None:  # its boundary never appears, so it is all text
            part.set_type("text/plain")
        yield part
        return
    children = [child for child in inner if isinstance(child, Message)]
    if part.get_content_subtype() == "alternative":  # in rising order of richness
        texts = [child for child in children if _is_body(child)]
        children = texts[-1:] or children
    for child in children:
        yield from _parts(child)


def _is_body(part: Message) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return bool(_payload(part).strip()) if is_text else part.is_multipart()


def _is_decoration(part: Message) -> bool:
    """A logo or style that the body shows, or a cryptographic signature."""
    is_embedded = part["Content-ID"] or part["Content-Location"]
    return part.get_content_subtype().endswith("-signature") or bool(
        is_embedded
        and part.get_content_disposition() != "attachment"
        and part.get_content_type().startswith(("image/", "font/", "text/css"))
    )


def _payload(part: Message) -> bytes:
    if part.is_multipart():
        return b"".join(bytes(inner) for inner in part.get_payload() if isinstance(inner, Message))
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _decoded(content: bytes, charset: str | None) -> str:
    # Browsers and mail programs alike take Latin-1 to mean its Windows superset.
    with suppress(LookupError, ValueError):
        return unix_lines(
            content.decode("cp1252" if charset == "iso-8859-1" else charset or "ascii")
        )
    return decode(content)


def _header(value: str | None) -> str:
    pieces = decode_header(value or "")
    return one_line(
        "".join(
            piece if isinstance(piece, str) else _decoded(piece, charset)
            for piece, charset in pieces
        )
    )
