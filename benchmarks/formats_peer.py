"""Converts each file named on standard input with markitdown, and prints the seconds it took.

`benchmarks.formats` runs this with the Python of markitdown's own environment.
"""

import sys
import time
from io import BytesIO
from pathlib import Path

import markitdown

converter = markitdown.MarkItDown()
print(markitdown.__version__, flush=True)
for line in sys.stdin:
    path = Path(line.rstrip("\n"))
    stream, hint = BytesIO(path.read_bytes()), markitdown.StreamInfo(extension=path.suffix)
    started = time.perf_counter()
    try:
        has_text = converter.convert_stream(stream, stream_info=hint).markdown.strip()
    except markitdown.MarkItDownException:
        has_text = ""
    print(time.perf_counter() - started if has_text else "nan", flush=True)
