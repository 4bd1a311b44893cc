"""A file inside another: a message's attachment, or content that a DOCX imports."""

from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.reading import parse

MAX_NESTING = 8


def read_embedded(outer: File, content: bytes, kind: str, name: str, draft: Draft) -> Draft | None:
    """Its own draft, if it can be read. Warnings go to the outer file's."""
    if outer.depth >= MAX_NESTING:
        draft.warnings.append(f"The {kind} {name} was not read. It is nested too deeply.")
        return None
    inner = Draft()
    try:
        parse(File(content, name, outer.job, outer.depth + 1), inner)
    except ProcessingError as error:
        if not error.permanent:
            raise
        draft.warnings.append(f"The {kind} {name} was not read. {error.message}")
        return None
    draft.warnings += [f"{name}: {warning}" for warning in inner.warnings]
    return inner
