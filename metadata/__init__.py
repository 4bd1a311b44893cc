"""Values, filters and schemas; the indexes; search."""
