"""The filter builder's conditions, which live in the page's address."""

import json
import re
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Self
from urllib.parse import urlencode

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from sluice.dashboard.pages import asked
from sluice.metadata.values.fields import Field, Fields, fold_key

OPERATORS = {
    "=": _("is"),
    "!=": _("is not"),
    ">": _("is above or after"),
    ">=": _("is at least"),
    "<": _("is below or before"),
    "<=": _("is at most"),
    "in": _("is one of (a, b, …)"),
    "not in": _("is none of (a, b, …)"),
    "contains": _("contains"),
    "not contains": _("doesn't contain"),
    "starts with": _("starts with"),
    "ends with": _("ends with"),
    "not empty": _("has a value"),
    "empty": _("has no value"),
}
AS_LIST = {"=": "in", "!=": "not in"}
LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{0,14}[1-9])?")


@dataclass(frozen=True)
class Condition:
    key: str
    op: str
    value: str

    def as_filter(self, fields: Fields) -> dict[str, Any]:
        leaf: dict[str, Any] = {"key": self.key, "op": self.op}
        if self.op in ("empty", "not empty"):
            return leaf
        is_list = self.op in ("in", "not in")
        texts = [part.strip() for part in self.value.split(",")] if is_list else [self.value]
        # A keyword 7 is not "7", but both are typed alike.
        is_keyword = fields.get(fold_key(self.key)) == Field("keyword")
        others = [json.loads(text) for text in texts if is_keyword and LITERAL.fullmatch(text)]
        if is_list or (others and self.op in AS_LIST):
            return leaf | {"op": AS_LIST.get(self.op, self.op), "value": texts + others}
        if others and self.op.startswith(("<", ">")) and not isinstance(others[0], bool):
            return {"or": [leaf | {"value": value} for value in texts + others]}
        return leaf | {"value": self.value}


@dataclass(frozen=True, kw_only=True)
class Question:
    """What the user asks of a source: conditions, words to search for, or both."""

    conditions: tuple[Condition, ...]
    any_will_do: bool
    words: str
    tenant: str
    fields: Fields = field(default_factory=dict)  # the source's

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        rows = zip_longest(*map(request.GET.getlist, ("key", "op", "value")), fillvalue="")
        return cls(
            conditions=tuple(Condition(*row) for row in rows if row[0].strip() or row[2].strip()),
            any_will_do=asked(request, "match") == "any",
            words=asked(request, "q"),
            tenant=asked(request, "tenant"),
        )

    @property
    def filter(self) -> dict[str, Any] | None:
        leaves = [condition.as_filter(self.fields) for condition in self.conditions]
        return {"or" if self.any_will_do else "and": leaves} if leaves else None

    def toggling(self, condition: Condition) -> str:
        """The address with the condition added, or without it if it is there."""
        others = tuple(each for each in self.conditions if each != condition)
        conditions = others if condition in self.conditions else (*others, condition)
        return replace(self, conditions=conditions).address

    @property
    def address(self) -> str:
        named = {"tenant": self.tenant, "q": self.words, "match": "any" * self.any_will_do}
        pairs = [(name, value) for name, value in named.items() if value]
        pairs += [pair for condition in self.conditions for pair in vars(condition).items()]
        return f"?{urlencode(pairs)}"
