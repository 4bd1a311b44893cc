"""Search over a tenant's published passages."""
