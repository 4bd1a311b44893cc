"""Run as a new process: prints the seconds of its first filter, and its peak memory in MB."""

import re
import sys
import time
from pathlib import Path
from random import Random

import django

import sluice
from benchmarks.filters.data import SHAPES

asked = SHAPES["Nested mix"](Random(0)).sluice
django.setup()
started = time.perf_counter()
sluice.filter_documents(sys.argv[1], asked)
seconds = time.perf_counter() - started
[peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(seconds, int(peak) / 1024)
