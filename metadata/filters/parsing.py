"""Checks the shape of a filter as it was sent, in Sluice's form or RAGFlow's and Dify's."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from typing import Any
from uuid import UUID

from sluice.ingestion.cleaning import clean
from sluice.ingestion.conf import conf
from sluice.ingestion.errors import Invalid
from sluice.metadata.values.fields import BUILT_IN, MAX_KEY, Scalar
from sluice.metadata.values.reading import is_blank
from sluice.metadata.values.text import fold

RANGES = (">", ">=", "<", "<=")
SUBSTRINGS = ("contains", "starts with", "ends with")
_COMPLEMENTS = {"!=": "=", "not in": "in", "not contains": "contains", "empty": "not empty"}
OPERATORS = ("=", *RANGES, "in", *SUBSTRINGS, "not empty", *_COMPLEMENTS)
_SPELLINGS = {operator: operator for operator in OPERATORS} | {
    "==": "=",
    "is": "=",
    "≥": ">=",
    "≤": "<=",
    "after": ">",
    "before": "<",
    "start with": "starts with",
    "end with": "ends with",
    "≠": "!=",
    "is not": "!=",
    "not is": "!=",
}
_FOREIGN = ("logical_operator", "logic", "conditions")
_SHAPE = "A filter has 'key', 'op' and 'value', or one of 'and', 'or' and 'not'."
_LARGEST = 10**1000
_SECONDS = re.compile(r"[0-9]{9,11}(\.[0-9]+)?")  # too long for a year or a day


@dataclass(frozen=True, slots=True)
class Condition:
    key: str  # folded
    operator: str  # never a complement
    values: tuple[Scalar, ...]
    path: str
    unix: bool = False  # the value is a time in seconds


@dataclass(frozen=True, slots=True)
class Group:
    logic: str  # and, or, not
    children: tuple["Condition | Group", ...]


def parse(sent: Any, path: str = "filter") -> Condition | Group:
    """None is no filter. Raises `Invalid` with the path of the fault."""
    return Group("and", ()) if sent is None else _Parser().filter(sent, path, 1)


def conditions_in(parsed: Condition | Group) -> list[Condition]:
    if isinstance(parsed, Condition):
        return [parsed]
    return [condition for child in parsed.children for condition in conditions_in(child)]


def read_key(sent: Any, path: str) -> str:
    if not isinstance(sent, str) or len(sent) > MAX_KEY or not (key := fold(clean(sent))):
        raise fault(path, f"Expected a key, as text of 1 to {MAX_KEY:,} characters.")
    if key[0] == "$" and key not in BUILT_IN and key != "$file":
        raise fault(path, f"Unknown built-in key {key[:100]!r}. Known: {', '.join(BUILT_IN)}.")
    return key


def _scalar(value: Any, path: str) -> Scalar:
    if is_blank(value):
        raise fault(path, "The value is missing or blank. To test for no value, use 'empty'.")
    if isinstance(value, str):
        return str(clean(value))
    if isinstance(value, int | float):
        if abs(value) >= _LARGEST or (isinstance(value, float) and math.isnan(value)):
            raise fault(path, "The number is too large, or is not a number.")
        return value
    # What Python callers have at hand
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal):
        return _scalar(float(value), path)
    raise fault(path, "Expected one value: text, a number, true or false. 'in' takes a list.")


def fault(path: str, message: str) -> Invalid:
    return Invalid(f"{path}: {message}", code="invalid_filter", path=path)


class _Parser:
    def __init__(self) -> None:
        self.limits = conf()
        self.conditions = self.groups = self.values = self.bytes = 0

    def filter(self, sent: Any, path: str, depth: int) -> Condition | Group:
        if not isinstance(sent, Mapping) or not sent:
            raise fault(path, _SHAPE)
        if depth > self.limits.MAX_FILTER_DEPTH:
            raise fault(path, f"A filter nests {self.limits.MAX_FILTER_DEPTH} deep at most.")
        if "key" in sent or "op" in sent:
            _only(sent, ("key", "op", "value"), path)
            return self.condition(sent, "key", "op", path)
        self.groups += 1
        if self.groups > 4 * self.limits.MAX_FILTER_CONDITIONS:
            raise fault(path, "The filter has too many groups.")
        if any(member in sent for member in _FOREIGN):
            return self.foreign(sent, path)
        for member in sent:
            if str(member).lower() not in ("and", "or", "not"):
                raise fault(f"{path}.{str(member)[:100]}", f"Unknown member. {_SHAPE}")
        if len(sent) > 1:
            raise fault(path, "Give one of 'and', 'or' and 'not'; nest them to combine them.")
        [(member, inner)] = sent.items()
        logic, path = member.lower(), f"{path}.{member}"
        if logic == "not":
            return Group(logic, (self.filter(inner, path, depth + 1),))
        if not isinstance(inner, list | tuple):
            raise fault(path, "Expected a list of filters.")
        children = (self.filter(each, f"{path}[{at}]", depth + 1) for at, each in enumerate(inner))
        return Group(logic, tuple(children))

    def foreign(self, sent: Mapping[str, Any], path: str) -> Group:
        _only(sent, _FOREIGN, path)
        words = {name: sent[name] for name in _FOREIGN[:2] if sent.get(name) is not None}
        for name, word in words.items():
            if not isinstance(word, str) or word.lower() not in ("and", "or"):
                raise fault(f"{path}.{name}", "Expected 'and' or 'or'.")
        logic, *others = {word.lower() for word in words.values()} or {"and"}
        if others:
            raise fault(f"{path}.logic", "This contradicts 'logical_operator'.")
        conditions = [] if sent.get("conditions") is None else sent["conditions"]
        if not isinstance(conditions, list | tuple):
            raise fault(f"{path}.conditions", "Expected a list of conditions.")
        children = []
        for at, each in enumerate(conditions):
            place = f"{path}.conditions[{at}]"
            if not isinstance(each, Mapping):
                raise fault(place, "Expected 'name', 'comparison_operator' and 'value'.")
            _only(each, ("name", "comparison_operator", "value"), place)
            children.append(self.condition(each, "name", "comparison_operator", place))
        return Group(logic if children else "and", tuple(children))

    def condition(
        self, sent: Mapping[str, Any], key_member: str, operator_member: str, path: str
    ) -> Condition | Group:
        self.conditions += 1
        if self.conditions > (most := self.limits.MAX_FILTER_CONDITIONS):
            raise fault(path, f"A filter has {most:,} conditions at most. 'in' takes many values.")
        foreign = key_member == "name"
        name, value = sent.get(key_member), sent.get("value")
        if foreign and isinstance(name, list | tuple) and len(name) == 1:
            [name] = name
        key = read_key(name, f"{path}.{key_member}")
        spelling = _spelling(sent.get(operator_member), f"{path}.{operator_member}")
        written = _SPELLINGS[spelling]
        operator = _COMPLEMENTS.get(written, written)
        if foreign and operator == "not empty":
            value = None  # Dify's form keeps what was typed for the operator chosen before
        if foreign and operator == "in" and isinstance(value, str):
            parts = re.split("[,，]", value, maxsplit=self.limits.MAX_FILTER_VALUES)
            too_many = len(parts) > self.limits.MAX_FILTER_VALUES
            value = [part.strip() for part in parts if too_many or part.strip()] or [""]
        timed = foreign and spelling in ("before", "after")
        if timed and isinstance(value, str) and _SECONDS.fullmatch(value):
            value = float(value)
        values = self.read_values(operator, value, f"{path}.value")
        unix = timed and not isinstance(value, str)
        condition = Condition(key, operator, values, path, unix)
        if written == operator:
            return condition
        complement = Group("not", (condition,))
        if foreign and written != "empty":
            return Group("and", (Condition(key, "not empty", (), path), complement))
        return complement

    def read_values(self, operator: str, value: Any, path: str) -> tuple[Scalar, ...]:
        if operator == "not empty":
            if value is not None:
                raise fault(path, "This operator takes no value.")
            return ()
        if operator != "in":
            if operator in RANGES and isinstance(value, bool):
                raise fault(path, "True and false have no order.")
            return (self.scalar(value, path),)
        if not isinstance(value, list | tuple | set | frozenset):
            raise fault(path, "Expected a list of values.")
        self.values += len(value)
        if self.values > self.limits.MAX_FILTER_VALUES:
            raise fault(path, f"A filter has {self.limits.MAX_FILTER_VALUES:,} values at most.")
        return tuple(self.scalar(each, f"{path}[{at}]") for at, each in enumerate(value))

    def scalar(self, sent: Any, path: str) -> Scalar:
        value = _scalar(sent, path)
        if isinstance(value, str):  # folding can make it 18 times as long
            self.bytes += len(value.encode())
            if len(value) > self.limits.MAX_METADATA_BYTES:
                raise fault(path, "The value is longer than any document's metadata can be.")
            if self.bytes > (most := self.limits.MAX_FILTER_BYTES):
                raise fault(path, f"A filter holds {most:,} bytes of text at most.")
        return value


def read_operator(sent: Any, path: str) -> str:
    """One of OPERATORS, from any spelling."""
    return _SPELLINGS[_spelling(sent, path)]


def _spelling(sent: Any, path: str) -> str:
    spelling = " ".join(sent[:100].lower().split()) if isinstance(sent, str) else ""
    if spelling not in _SPELLINGS:
        close = get_close_matches(spelling[:100], OPERATORS, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"Known: {', '.join(OPERATORS)}."
        raise fault(path, f"{'Unknown' if spelling else 'Expected an'} operator. {hint}")
    return spelling


def _only(sent: Mapping[str, Any], members: tuple[str, ...], path: str) -> None:
    for member in sent:
        if member not in members:
            known = ", ".join(members)
            raise fault(f"{path}.{str(member)[:100]}", f"Unknown member. Known here: {known}.")
