"""The queue against its peers. See docs/benchmarks/queue.md."""
