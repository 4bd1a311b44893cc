"""Bytes to text."""


def encoding_of(head: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    import chardet

    return chardet.detect(head)["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace")
