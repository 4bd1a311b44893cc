"""Multi-tenant document ingestion and search for Django."""
