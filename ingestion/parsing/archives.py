"""ZIP containers, read within the limit on unpacked bytes, and the XML in them."""

import posixpath
from io import BytesIO
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import unquote
from zipfile import ZipFile

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.file import Job

if TYPE_CHECKING:
    from lxml.etree import _Element

Element: TypeAlias = "_Element"


class Archive:
    """Names match in any case and with either slash, as they do for Office."""

    def __init__(self, content: bytes, job: Job) -> None:
        self._zip = ZipFile(BytesIO(content))
        entries = self._zip.infolist()
        job.unpacked += sum(entry.file_size for entry in entries)
        if job.unpacked > job.max_unpacked:
            raise failures.unpacks_too_large(job.max_unpacked)
        if any(entry.flag_bits & 1 for entry in entries):
            raise failures.encrypted("file")
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in entries}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._entries

    def read(self, name: str) -> bytes:
        entry = self._entries[name.lower()]
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size)  # a size stops an entry that understates its own

    def xml(self, name: str) -> Element:
        from lxml import etree

        # Without entities, nothing can name a file or an address, or expand.
        parser = etree.XMLParser(
            resolve_entities=False,
            no_network=True,
            huge_tree=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )
        return etree.fromstring(self.read(name), parser)


def resolve(origin: str, link: str) -> str:
    """The name of the entry that a link in the entry `origin` leads to."""
    path = posixpath.join("/", posixpath.dirname(origin), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def namespace(element: Element) -> str:
    """With its braces, ready to put before a name."""
    return str(element.tag).removesuffix(local_name(element))
