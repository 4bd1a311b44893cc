"""What a search may be asked."""

from typing import Literal, get_args

from sluice.ingestion.errors import Invalid

Mode = Literal["hybrid", "keyword", "vector"]
FilterMode = Literal["manual", "auto", "semi_auto"]

MODES = get_args(Mode)
FILTER_MODES = get_args(FilterMode)
MAX_LIMIT = 100
MAX_QUERY = 10_000


def check(query: str, mode: str, limit: int, min_score: float, filter_mode: str) -> None:
    for name, fits, expected in (
        ("query", isinstance(query, str) and query.strip(), "text that isn't blank"),
        ("query", len(str(query)) <= MAX_QUERY, f"at most {MAX_QUERY:,} characters"),
        ("mode", mode in MODES, "'hybrid', 'keyword' or 'vector'"),
        ("limit", type(limit) is int and 1 <= limit <= MAX_LIMIT, f"1 to {MAX_LIMIT}"),
        ("min_score", isinstance(min_score, int | float) and 0 <= min_score <= 1, "0 to 1"),
        ("filter_mode", filter_mode in FILTER_MODES, "'manual', 'auto' or 'semi_auto'"),
    ):
        if not fits:
            raise Invalid(f"{name}: Expected {expected}.", path=name)
