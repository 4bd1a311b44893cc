"""EPUB: its chapters in reading order."""

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.archives import resolve
from sluice.ingestion.parsing.decoding import decode
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats.html import write_html

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(file: File, draft: Draft) -> None:
    archive = file.archive
    root = next(archive.xml("META-INF/container.xml").iter("{*}rootfile")).get("full-path", "")
    package = archive.xml(root)
    draft.describe(
        title=package.findtext("{*}metadata//{*}title"),
        author=package.findtext("{*}metadata//{*}creator"),
        created=package.findtext("{*}metadata//{*}date"),
    )
    items = {
        item.get("id"): resolve(root, item.get("href", ""))
        for item in package.iter("{*}item")
        if not item.get("media-type", "").startswith("image/")
    }
    spine = (items.get(entry.get("idref")) for entry in package.iter("{*}itemref"))
    chapters = dict.fromkeys(filter(None, spine))
    if _ENCRYPTION in archive:  # books without protection also have one, for their fonts
        locked = archive.xml(_ENCRYPTION).iter("{*}CipherReference")
        if any(resolve("", entry.get("URI", "")) in chapters for entry in locked):
            raise failures.encrypted("e-book")
    for chapter in chapters:
        if chapter in archive:
            write_html(decode(archive.read(chapter)), draft)
        else:
            draft.warnings.append(f"The chapter {chapter} is missing from the e-book.")
