"""Filters: parsed, bound to the declared fields, and evaluated."""
