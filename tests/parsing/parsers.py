"""A host's parser, which misbehaves on request."""

import ctypes
import os
import re
import time
from pathlib import Path

from sluice.ingestion.errors import ProcessingError

PATH = "tests.parsing.parsers.Obedient"


class Obedient:
    media_type = "text/x-orders"

    def accepts(self, file):
        return file.content.startswith(b"order ")

    def parse(self, file, draft):
        _, order, *rest = file.text.split()
        if rest:
            Path(rest[0]).write_text(str(os.getpid()))
        match order:
            case "crash":
                ctypes.string_at(0)
            case "spin":  # inside C, holding the interpreter's lock
                re.match(r"(a+)+b", "a" * 99)
            case "sleep":
                time.sleep(600)
            case "grow":
                draft.properties["kept"] = [b"x" * 2**20 for _ in range(800)]
                time.sleep(600)
            case "leap":
                bytearray(2**34)
            case "raise":
                raise KeyError("secret")
            case "refuse":
                raise ProcessingError("Later.", code="busy", permanent=False, retry_after=7)
            case "model":
                from sluice.ingestion.models import Tenant

                order = Tenant.__name__
        draft.page(3)
        draft.heading(order)
        draft.paragraph(str(os.getpid()))
