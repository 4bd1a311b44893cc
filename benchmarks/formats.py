"""Parsing and splitting, beside markitdown's conversion of the same files."""

import argparse
import math
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.conf import settings

from benchmarks.harness import SHARED_DATA, hardware, ms, print_table
from sluice.ingestion.errors import ProcessingError
from sluice.ingestion.parsing import read

Times = tuple[float, float]  # Sluice's and markitdown's; NaN where it gave no text


def sluice_seconds(content: bytes | str, name: str) -> float:
    started = time.perf_counter()
    try:
        read(content, name)
    except ProcessingError:
        return math.nan
    return time.perf_counter() - started


def measure(files: Sequence[Path], peer: "subprocess.Popen[str]", rounds: int) -> dict[Path, Times]:
    """Each file's medians. The sides take turns file by file, and the first round warms both."""
    assert peer.stdin and peer.stdout
    seconds: dict[Path, list[Times]] = defaultdict(list)
    for path in list(files) * (rounds + 1):
        ours = sluice_seconds(path.read_bytes(), path.name)
        print(path, file=peer.stdin, flush=True)
        seconds[path].append((ours, float(peer.stdout.readline())))
    return {
        path: (statistics.median(t[0] for t in runs[1:]), statistics.median(t[1] for t in runs[1:]))
        for path, runs in seconds.items()
    }


def row(label: str, times: Sequence[Times]) -> list[object]:
    ours, theirs = map(sum, zip(*times, strict=True))
    return [label, len(times), ms(ours), ms(theirs), f"{theirs / ours:.1f}×"]


def rows(both: dict[Path, Times]) -> Iterator[list[object]]:
    yield row("All", list(both.values()))
    if len(both) > 1:
        yield row("All but markitdown's slowest", sorted(both.values(), key=lambda t: t[1])[:-1])
    for suffix in sorted({path.suffix for path in both}):
        yield row(suffix, [times for path, times in both.items() if path.suffix == suffix])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has markitdown")
    parser.add_argument("--folder", type=Path, default=SHARED_DATA / "files")
    parser.add_argument("--files", type=int, help="take only so many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    settings.configure()
    files = sorted(path for path in options.folder.iterdir() if path.name != "MANIFEST.tsv")

    cold = sluice_seconds(b"The first file starts the parsers' process.", "note.txt")
    line = [options.peer, "-P", str(Path(__file__).with_name("formats_peer.py"))]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdout
        print(f"{hardware()}; markitdown {peer.stdout.readline().strip()}")
        times = measure(files[: options.files], peer, options.rounds)

    both = {path: pair for path, pair in times.items() if not math.isnan(sum(pair))}
    print_table(["Files", "Count", "Sluice", "markitdown", "Ratio"], rows(both))
    ratios = sorted((theirs / ours, path.name) for path, (ours, theirs) in both.items())
    print(f"\nMedian ratio of a file: {statistics.median(ratio for ratio, _ in ratios):.1f}×")
    print("Lowest:", ", ".join(f"{name} {ratio:.1f}×" for ratio, name in ratios[:5]))
    for side, name in enumerate(("Sluice", "markitdown")):
        failed = [path.name for path, pair in times.items() if math.isnan(pair[side])]
        print(f"No text from {name}: {', '.join(failed) or 'none'}")
    text = "A submitted note of a few sentences. It is split in the caller's process. " * 8
    short = statistics.median(sluice_seconds(text, "note") for _ in range(1000))
    print(
        f"First file of a cold process: {ms(cold)}. A text of {len(text)} characters: {ms(short)}"
    )


if __name__ == "__main__":
    main()
