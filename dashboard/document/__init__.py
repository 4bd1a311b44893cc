"""A document's page."""
