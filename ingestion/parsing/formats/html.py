"""HTML, as a browser would show it. Nothing that it links to is fetched."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sluice.ingestion.parsing.draft import Draft, one_line
from sluice.ingestion.parsing.file import File
from sluice.ingestion.parsing.formats import equations, symbols
from sluice.ingestion.parsing.positions import END, LOWERED, RAISED

_UNSEEN = {
    "script",
    "style",
    "template",
    "svg",
    "iframe",
    "select",
    "title",
    "rt",
    "rp",
    "-comment",
}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "button", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"),
    *("legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th"),
    *("tr", "ul", *_HEADINGS),
}
_HIDDEN = '[hidden]:not([hidden="until-found"]), ix\\:header'
# XHTML may close these at once. To an HTML parser they would run to the end of the file.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|template)\b[^<>]*+(?<=/)>", re.I)
_POSITIONS = {"sup": RAISED, "sub": LOWERED, "super": RAISED}
_ALIGNED = re.compile(r"vertical-align: ?(super|sub)")
_FONT = re.compile(r"font-family: ?[\"']?([\w ]+)")
_BREAK = "\0"  # the parser never leaves one in text
_MAX_SPAN = 64
_MAX_MATH_DEPTH = 64


def read_html(file: File, draft: Draft) -> None:
    page = write_html(file.text, draft)
    title = page.css_first("head > title")
    draft.describe(
        title=title.text() if title else None,
        author=_meta(page, '[name="author" i]'),
        created=_meta(page, '[property="article:published_time"], [name="date" i], [name=created]'),
    )


def _meta(page: LexborHTMLParser, selector: str) -> str | None:
    found = page.css_first(f"meta:is({selector})")
    return found.attributes.get("content") if found else None


def write_html(source: str, draft: Draft) -> LexborHTMLParser:
    page = LexborHTMLParser(_SELF_CLOSED.sub("", source))
    for hidden in reversed(page.css(_HIDDEN)):
        hidden.decompose()
    _apply_looks(page, source)
    if page.body:
        _write(page.body, draft)
    return page


def _apply_looks(page: LexborHTMLParser, source: str) -> None:
    """Put into the text its symbols, superscripts and equations."""
    if "Symbol" in source or "Wingdings" in source:
        for node in page.css('font[face], span[style*="font-family"]'):
            styled = _FONT.search(node.attributes.get("style") or "")
            if symbols.is_symbolic(
                font := styled[1] if styled else node.attributes.get("face") or ""
            ):
                for text in [each for each in node.iter(include_text=True) if each.tag == "-text"]:
                    text.replace_with(symbols.in_font(text.text_content or "", font))
    spans = page.css('span[style*="vertical-align"]') if "vertical-align" in source else []
    for node in [*page.tags("sup"), *page.tags("sub"), *spans]:
        styled = _ALIGNED.search(node.attributes.get("style") or "")
        if position := _POSITIONS.get(styled[1] if styled else node.tag or ""):
            node.insert_before(position)
            node.insert_after(END)
    for node in reversed(page.tags("math") if "<math" in source else []):
        node.replace_with(_equation(node, _MAX_MATH_DEPTH))


def _equation(node: LexborNode, depth: int) -> str:
    parts = [_equation(child, depth - 1) for child in node.iter()] if depth else []
    return equations.linear(node.tag or "", parts or [node.text().strip()])


def _write(root: LexborNode, draft: Draft) -> None:
    """Without recursion, as pages that never close their tags nest very deeply."""
    pieces: list[str] = []
    bullet = ""

    def flush() -> None:
        nonlocal bullet
        if pieces:
            lines = [one_line(line) for line in "".join(pieces).split(_BREAK)]
            pieces.clear()
            if any(lines):
                draft.paragraph(bullet + "\n".join(lines).strip())
                bullet = ""

    stack: list[tuple[LexborNode | None, bool]] = []
    node = root.first_child
    while node is not None or stack:
        if node is None:
            node, was_block = stack.pop()
            if was_block:
                flush()
            continue
        tag, following = node.tag, node.next
        if tag == "-text":
            pieces.append(node.text_content or "")
        elif tag == "br":
            pieces.append(_BREAK)
        elif tag not in _UNSEEN:
            if is_block := tag in _BLOCKS:
                flush()
                bullet = "- " if tag == "li" else bullet if tag in ("p", "div") else ""
            if not (is_block and _write_whole(node, draft)):
                stack.append((following, is_block))
                following = node.first_child
        node = following
    flush()


def _write_whole(node: LexborNode, draft: Draft) -> bool:
    """Write a heading, preformatted text or a table of data, if it is one."""
    if node.tag in _HEADINGS:
        draft.heading(_flat(node).strip().rstrip("¶\u200b"), _HEADINGS[node.tag])
    elif node.tag == "pre":
        draft.paragraph(_flat(node, gap="\n"))
    elif node.tag == "table" and _holds_data(node):
        for caption in node.css("caption"):
            draft.paragraph(one_line(_flat(caption)))
        draft.table(_rows(node))
    else:
        return False
    return True


def _holds_data(table: LexborNode) -> bool:
    """Tables also lay out pages and messages."""
    return (
        table.attributes.get("role") != "presentation"
        and not any(part.css_first("table, td :is(h1, h2, h3, pre)") for part in table.iter())
        and table.css_first("tr > :nth-child(2)") is not None
    )


def _flat(root: LexborNode, gap: str = " ") -> str:
    pieces = []
    stack: list[LexborNode | str] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif (tag := node.tag) == "-text":
            pieces.append(node.text_content or "")
        elif tag not in _UNSEEN:
            if tag in _BLOCKS or tag == "br":
                stack.append(gap)
                pieces.append("" if gap == "\n" else gap)
            stack.extend(reversed(list(node.iter(include_text=True))))
    return "".join(pieces)


def _rows(table: LexborNode) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each, so that every row can be read alone."""
    hanging: dict[int, tuple[str, int]] = {}  # by column: the text, and its last row
    for number, row in enumerate(table.css("tr")):
        cells: list[str] = []
        for cell in [*(cell for cell in row.iter() if cell.tag in ("td", "th")), None]:
            while (above := hanging.get(len(cells))) and above[1] >= number:
                cells.append(above[0])
            if cell is not None:
                spans = cell.attributes
                last = number + _span(spans.get("rowspan")) - 1
                for text in [_flat(cell)] + [""] * (_span(spans.get("colspan")) - 1):
                    if last > number:
                        hanging[len(cells)] = (text, last)
                    cells.append(text)
        yield cells


def _span(value: str | None) -> int:
    return min(max(int(value[:4]), 1), _MAX_SPAN) if value and value.isdecimal() else 1
