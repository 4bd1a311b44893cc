"""Outlook's MSG, whose properties are streams of a compound file ([MS-OXMSG])."""

import struct
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.decoding import decode, unix_lines
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.compound import in_code_page
from sluice.ingestion.parsing.formats.embedded import MAX_NESTING
from sluice.ingestion.parsing.formats.html import write_html
from sluice.ingestion.parsing.formats.mail import write_attachment, write_headers

_CLASS, _SUBJECT, _TO, _CC, _BODY, _HTML = "001A", "0037", "0E04", "0E03", "1000", "1013"
_SENDER, _SENDER_SMTP, _SENDER_ADDRESS = "0C1A", "5D01", "0C1F"
_DATA, _LONG_NAME, _SHORT_NAME, _CONTENT_ID = "3701", "3707", "3704", "3712"
_SENT, _DELIVERED, _CODE_PAGE = 0x0039, 0x0E06, 0x3FFD
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def read_msg(file: File, draft: Draft) -> None:
    _write_message(_Storage(file, ""), draft)


class _Storage:
    """A message or an attachment."""

    def __init__(self, file: File, path: str) -> None:
        self.file = file
        self.path = path
        table = self._stream("__properties_version1.0")
        # Entries of 16 bytes follow a header of 32 at the top, and of 24 or 8 below it.
        entries = struct.iter_unpack("<2xH4xQ", table[len(table) % 16 or 32 :])
        self.numbers: dict[int, int] = dict(entries)

    def _stream(self, name: str) -> bytes:
        compound, path = self.file.compound, self.path + name
        if not compound.exists(path):
            return b""
        content: bytes = compound.openstream(path).read()
        if len(content) < compound.get_size(path):
            raise failures.corrupt("message")
        return content

    def binary(self, key: str) -> bytes:
        return self._stream(f"__substg1.0_{key}0102")

    def text(self, key: str) -> str:
        text = self._stream(f"__substg1.0_{key}001F").decode("utf-16-le", "replace")
        narrow = self._stream(f"__substg1.0_{key}001E")
        return unix_lines(text or in_code_page(narrow, self.numbers.get(_CODE_PAGE))).rstrip("\0")

    def attachments(self) -> list["_Storage"]:
        paths = map("/".join, self.file.compound.listdir(streams=False, storages=True))
        prefix = self.path + "__attach"
        mine = [
            path for path in paths if path.startswith(prefix) and "/" not in path[len(prefix) :]
        ]
        return [_Storage(self.file, path + "/") for path in mine]


def _write_message(message: _Storage, draft: Draft, depth: int = 0) -> None:
    if message.text(_CLASS).upper() == "IPM.NOTE.SMIME" and not depth:
        raise failures.encrypted("message")
    ticks = message.numbers.get(_SENT) or message.numbers.get(_DELIVERED)
    sent = _EPOCH + timedelta(microseconds=ticks // 10) if ticks and ticks < 2**61 else None
    name = message.text(_SENDER)
    address = message.text(_SENDER_SMTP) or message.text(_SENDER_ADDRESS)
    headers = {
        "Subject": message.text(_SUBJECT),
        "From": f"{name} <{address}>".strip() if "@" in address and address != name else name,
        "To": message.text(_TO),
        "Cc": message.text(_CC),
        "Date": format_datetime(sent) if sent else "",
    }
    draft.describe(created=sent)
    write_headers(headers, draft)
    before = draft.length
    if html := decode(message.binary(_HTML)) or message.text(_HTML):
        write_html(html, draft)
    if draft.length == before:
        draft.paragraph(message.text(_BODY))
    if draft.length == before and not html and message.binary("1009"):
        draft.warnings.append("The body is only in Outlook's rich text. Save the message as EML.")
    for attachment in message.attachments():
        name = attachment.text(_LONG_NAME) or attachment.text(_SHORT_NAME) or "without a name"
        forwarded = f"{attachment.path}__substg1.0_{_DATA}000D"
        content_id = attachment.text(_CONTENT_ID)
        if message.file.compound.exists(forwarded) and depth < MAX_NESTING:
            _write_message(_Storage(message.file, forwarded + "/"), draft, depth + 1)
        elif not (content_id and f"cid:{content_id}" in html):
            write_attachment(message.file, attachment.binary(_DATA), name, draft)
