"""The list of sources, and a source's page."""
