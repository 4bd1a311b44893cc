"""Bytes to text."""


def encoding_of(head: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    import chardet

    return chardet.detect(head, max_bytes=len(head) + 1)["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    return unix_lines(content.decode(encoding_of(content), "replace"))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
