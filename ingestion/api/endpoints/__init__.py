"""The endpoints of ingestion. Each reads a request, calls one function and describes the result."""
