"""The HTTP API: what every endpoint shares, and the endpoints of ingestion."""
