"""What an XLSX says about its cells that calamine doesn't pass on."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

from sluice.ingestion.importing.cells import Percentage, as_shown

Format = Callable[[float], Any]

BUILT_IN = {"9": "0%", "10": "0.00%"}
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
DIGIT_MASK = re.compile(r"0[0 -]*0")
REFERENCE = re.compile(r"([A-Z]+)(\d+)")


@dataclass
class CellFormats:
    by_row: dict[int, dict[int, Format]] = field(default_factory=dict)  # both from 0
    unsaved: list[str] = field(default_factory=list)  # formulas without a value, like C2


def cell_formats(path: Path, sheet: str) -> CellFormats | None:
    """None for another kind of workbook."""
    try:
        with ZipFile(path) as archive:
            return _scan(archive, _part_of(archive, sheet), _styles(archive))
    except (BadZipFile, KeyError, ParseError):
        return None


def _part_of(archive: ZipFile, sheet: str) -> str:
    links = {
        element.get("name"): value
        for element in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in element.items()
        if key.endswith("}id")
    }
    relations = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in relations}[links[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _styles(archive: ZipFile) -> dict[str, Format]:
    """Those that change what a number means."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    root = fromstring(archive.read("xl/styles.xml"))
    codes = BUILT_IN | {
        code.attrib["numFmtId"]: code.attrib["formatCode"]
        for code in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles: dict[str, Format] = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "").partition(";")[0]
        if "%" in LITERAL.sub("", code):
            styles[str(number)] = _percentage
        elif DIGIT_MASK.fullmatch(mask := re.sub(r'[\\"]', "", code)):
            styles[str(number)] = partial(_masked, mask)
    return styles


def _percentage(number: float) -> Percentage:
    return Percentage(as_shown(number * 100))


def _masked(mask: str, number: float) -> str | float:
    if number < 0 or not isinstance(number, int):
        return number
    places = mask.count("0")
    digits = f"{number:0{places}}"
    return digits[:-places] + mask.replace("0", "{}").format(*digits[-places:])


def _scan(archive: ZipFile, part: str, styles: dict[str, Format]) -> CellFormats:
    found = CellFormats()
    with archive.open(part) as file:
        for _, row in iterparse(file):
            if not row.tag.endswith("}row"):
                continue
            space = row.tag.removesuffix("row")
            formula, value = f"{space}f", f"{space}v"
            for cell in row:
                style = styles.get(cell.get("s", "0"))
                if style and (place := REFERENCE.fullmatch(cell.get("r", ""))):
                    found.by_row.setdefault(int(place[2]) - 1, {})[_column(place[1])] = style
                if cell.find(formula) is not None:
                    saved = cell.findtext(value)
                    if saved is None or (not saved and cell.get("t") != "str"):
                        found.unsaved.append(cell.get("r", "a cell"))
            row.clear()
    return found


def _column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
