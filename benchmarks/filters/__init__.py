"""Filters against OpenSearch and PostgreSQL JSONB: `python -m benchmarks.filters`."""
