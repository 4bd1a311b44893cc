"""Tenants, sources and documents; the queue, the pipeline and the change feed."""
