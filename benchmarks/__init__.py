"""Each module is a benchmark: `python -m benchmarks.NAME`. Figures are in docs/benchmarks/."""
