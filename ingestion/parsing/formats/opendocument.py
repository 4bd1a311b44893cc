"""ODT and ODP, and what they share with ODS."""

from collections.abc import Iterator, Mapping

from sluice.ingestion.parsing import failures
from sluice.ingestion.parsing.archives import Archive, Element, local_name
from sluice.ingestion.parsing.draft import Draft
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import opendocument_spans as spans

_NAMESPACE = "{{urn:oasis:names:tc:opendocument:xmlns:{}:1.0}}".format
_TEXT, TABLE, _META, _SLIDES = map(_NAMESPACE, ("text", "table", "meta", "presentation"))
_STYLE, _FORMAT = map(_NAMESPACE, ("style", "xsl-fo-compatible"))
_BLOCKS = (_TEXT + "p", _TEXT + "h", TABLE + "table-row")
_SOFT_BREAK = _TEXT + "soft-page-break"
_SKIPPED = {"tracked-changes", "annotation", "note-citation", "ruby-text", "desc", "title"}
_ASIDES = {"note", "frame", "custom-shape"}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_FURNITURE = ("page-number", "date-time", "header", "footer")
_MAX_REPEAT = 64


def open_package(archive: Archive, draft: Draft) -> None:
    """Refuse an encrypted file, and note the properties."""
    manifest = "META-INF/manifest.xml"
    if manifest in archive and b"encryption-data" in archive.read(manifest):
        raise failures.encrypted("document")
    if "meta.xml" in archive:
        meta = archive.xml("meta.xml")
        counts = meta.find(".//{*}document-statistic")
        pages = "" if counts is None else counts.get(_META + "page-count", "")
        draft.describe(
            title=meta.findtext(".//{*}title"),
            author=meta.findtext(".//{*}initial-creator") or meta.findtext(".//{*}creator"),
            created=meta.findtext(".//{*}creation-date"),
            pages=int(pages[:6]) if pages.isdecimal() else 0,
        )


def load(archive: Archive) -> tuple[Element, Element]:
    """The content, and the styles, among which are the pages' headers and footers."""
    content = archive.xml("content.xml")
    styles = archive.xml("styles.xml") if "styles.xml" in archive else content.makeelement("none")
    spans.apply_looks(content, styles)
    spans.inline_equations(content, archive)
    return content, styles


def read_document(file: File, draft: Draft) -> None:
    open_package(file.archive, draft)
    content, styles = load(file.archive)
    slides = content.findall("{*}body/{*}presentation/{*}page")
    draft.describe(pages=len(slides))
    for number, slide in enumerate(slides, 1):
        draft.page(number)
        draft.close_headings()
        _write(slide, draft, dict.fromkeys(slide.iter(*_BLOCKS), number))
    for text in content.iterfind("{*}body/{*}text"):
        pages = _pages(content)
        # Not every program notes where its pages began. If it did, the counts agree.
        is_paged = max(pages.values(), default=0) == draft.properties.get("pages")
        _write(text, draft, pages if is_paged else {})
        spans.apply_looks(styles)
        draft.margins(flat(part).strip() for part in styles.iterfind("{*}master-styles/*/*"))


def _pages(content: Element) -> dict[Element, int]:
    """The page that each paragraph and row starts on."""
    breaking = {
        style.get(_STYLE + "name")
        for style in content.iterfind("{*}automatic-styles/{*}style")
        if style.get(_STYLE + "master-page-name")
        or any(properties.get(_FORMAT + "break-before") == "page" for properties in style)
    }
    pages: dict[Element, int] = {}
    page = 1
    for element in content.iter(*_BLOCKS, _SOFT_BREAK):
        if element.tag != _SOFT_BREAK:
            page += bool(pages) and element.get(_TEXT + "style-name", "") in breaking
            pages[element] = page
            continue
        parent = element.getparent()
        cell = next(element.iterancestors(TABLE + "table-cell"), None)
        page += cell is None or cell.getprevious() is None  # each cell of a row notes its break
        if parent is not None and parent in pages and not parent.text and parent[0] is element:
            pages[parent] = page
    return pages


def _write(parent: Element, draft: Draft, pages: Mapping[Element, int], bullet: str = "") -> None:
    for element in parent:
        name, role = local_name(element), element.get(_SLIDES + "class")
        if name in ("p", "h"):
            asides: list[Element] = []
            text = _inline(element, asides).strip()
            draft.page(pages.get(element))
            if name == "h":
                draft.heading(text, int(element.get(_TEXT + "outline-level") or 1))
            elif element.get(_TEXT + "style-name") == "Title":
                draft.heading(text, 0)
            elif text:
                draft.paragraph(bullet + text)
            for aside in asides:
                _write(aside, draft, pages)
        elif name == "table":
            draft.paged_table((pages.get(row), _cells(row)) for row in _rows(element))
        elif role == "title":
            draft.heading(flat(element))
        elif name not in _SKIPPED and role not in _FURNITURE:
            _write(element, draft, pages, "- " if name == "list-item" else "")


def _inline(element: Element, asides: list[Element]) -> str:
    text = element.text or ""
    for child in element:
        name = local_name(child)
        if name in _ASIDES:
            asides.append(child)
        elif name not in _SKIPPED:
            text += _CHARACTERS.get(name) or _inline(child, asides)
        text += child.tail or ""
    return text


def flat(element: Element) -> str:
    if local_name(element) in ("p", "h"):
        asides: list[Element] = []
        return " ".join([_inline(element, asides), *map(flat, asides)])
    return " ".join([flat(child) for child in element if local_name(child) not in _SKIPPED])


def _rows(parent: Element) -> Iterator[Element]:
    for element in parent:
        yield from [element] if element.tag == TABLE + "table-row" else _rows(element)


def _cells(row: Element) -> list[str]:
    cells: list[str] = []
    for cell in row.iterchildren(TABLE + "table-cell", TABLE + "covered-table-cell"):
        times = int(cell.get(TABLE + "number-columns-repeated", 1))
        cells += [flat(cell).strip()] * min(times, _MAX_REPEAT)
    return cells
