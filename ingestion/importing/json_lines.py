import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from sluice.ingestion.errors import Invalid
from sluice.ingestion.importing.layouts import Layout
from sluice.ingestion.importing.rows import Row
from sluice.ingestion.importing.streams import lines_of, unpacked

UNDECODED = re.compile("[\udc80-\udcff]")


class JsonLines:
    delimiter = ""
    typed = True

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        with unpacked(path) as file:
            self.encoding = layout.encoding or json.detect_encoding(file.read(4))
        first = next(self._lines(), (0, ""))[1].strip()
        if first == "{" or first.startswith("["):
            raise Invalid(
                f"{path.name} is not JSON Lines, which has one whole object on each line. "
                "`jq -c '.[]'` converts a list."
            )
        self.names = list({key: None for row in islice(self.rows(), 1000) for key in row.cells})

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = lines_of(self.path, self.encoding, errors="surrogateescape")
        return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())

    def rows(self) -> Iterator[Row]:
        for number, line in self._lines():
            try:
                yield Row(number, self._parse(line))
            except Invalid as error:
                yield Row(number, {}, error.message)

    def _parse(self, line: str) -> dict[str, Any]:
        if not line.isascii() and UNDECODED.search(line):
            raise Invalid(f"It is not in {self.encoding}. Name the encoding with --encoding.")
        return json_object(line)


def json_object(text: str) -> dict[str, Any]:
    try:
        # Python and pandas write NaN for a missing number.
        found = json.loads(text, strict=False, parse_constant=_constant)
    except json.JSONDecodeError as error:
        raise Invalid(f"It is not valid JSON: {error.msg} (character {error.pos + 1}).") from None
    except (ValueError, RecursionError):
        raise Invalid("Its JSON is nested too deeply, or has too long a number.") from None
    if not isinstance(found, dict):
        raise Invalid("It is not a JSON object.")
    return found


def _constant(name: str) -> None:
    if name != "NaN":
        raise Invalid(f"{name} is not a JSON number.")
