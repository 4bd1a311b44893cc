"""Embeds the lines of its input with the default model, and does nothing else."""

import sys

from sluice.ingestion.embedding.onnx import OnnxEmbedder

embedder = OnnxEmbedder()
embedder.embed(["Get warm."])
print("ready", flush=True)
texts = [line.rstrip("\n").replace("\t", "\n") for line in sys.stdin]
for start in range(0, len(texts), embedder.batch_size):
    embedder.embed(texts[start : start + embedder.batch_size])
print("done", flush=True)
