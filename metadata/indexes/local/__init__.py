"""The local index: immutable segments of sorted terms, mapped from a private folder."""
