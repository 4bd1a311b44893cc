"""The Document Processing Queue."""
