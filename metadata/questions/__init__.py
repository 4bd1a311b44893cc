"""Filters from a question: a language model writes one from the tenant's fields."""

from sluice.metadata.questions.asking import filter_from_question

__all__ = ["filter_from_question"]
