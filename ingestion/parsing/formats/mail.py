"""E-mail: its headers, its body and the attachments that can be read."""

from collections.abc import Mapping
from contextlib import suppress
from email import message_from_bytes
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.decoding import decode, unix_lines
from sluice.ingestion.parsing.draft import Draft, one_line
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.embedded import read_embedded
from sluice.ingestion.parsing.formats.html import write_html

_TEXTS = ("text/plain", "text/html")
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
    for content, name in _write_body(message, draft):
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
    if attached := read_embedded(message, content, "attachment", name, draft):
        draft.heading(f"Attachment: {name}", 1)
        draft.include(attached, deeper=2)


def _write_body(part: Message, draft: Draft) -> list[tuple[bytes, str]]:
    """Write one of each set of alternatives, and return the attachments with their names."""
    inner = part.get_payload() if part.get_content_maintype() == "multipart" else None
    if not isinstance(inner, list):
        if inner is not None:  # its boundary never appears, so it is all text
            part.set_type("text/plain")
        return _write_leaf(part, draft)
    children = [child for child in inner if isinstance(child, Message)]
    is_choice = part.get_content_subtype() == "alternative"
    if is_choice:  # they come in rising order of richness
        children = sorted(children, key=_is_body)[::-1]
    attachments, before = [], draft.length
    for child in children:
        attachments += _write_body(child, draft)
        if is_choice and draft.length > before:
            break
    return attachments


def _write_leaf(part: Message, draft: Draft) -> list[tuple[bytes, str]]:
    """A forwarded message is a leaf too."""
    kind, name = part.get_content_type(), _header(part.get_filename())
    if kind not in _TEXTS or name:
        return [] if _is_decoration(part) else [(_payload(part), name or kind.replace("/", "."))]
    text = _decoded(_payload(part), part.get_content_charset())
    if kind == "text/html":
        write_html(text, draft)
    else:
        draft.paragraph(text)
    return []


def _is_body(part: Message) -> bool:
    return part.get_content_type() in _TEXTS or part.is_multipart()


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
