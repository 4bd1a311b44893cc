"""The edits of a bulk update. Keys and values are found as a filter finds them."""

import marshal
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sluice.ingestion.cleaning import clean_metadata
from sluice.ingestion.errors import Invalid, SluiceError
from sluice.ingestion.models import Document
from sluice.metadata.filters.conditions import leaves
from sluice.metadata.filters.evaluation import evaluate
from sluice.metadata.filters.parsing import Condition, read_key
from sluice.metadata.filters.tree import Node
from sluice.metadata.values.fields import Field, Scalar, fields_of, fold_key
from sluice.metadata.values.reading import Reading, identity, is_blank, parts_of, read_value

Metadata = dict[str, Any]


class Edits:
    """Sets, then unsets, then removes, then adds. No metadata that it is given is changed."""

    def __init__(
        self,
        set: Mapping[str, Any] | None,
        unset: Sequence[str] | None,
        add: Mapping[str, Any] | None,
        remove: Mapping[str, Any] | None,
    ) -> None:
        if not isinstance(unset, list | tuple | None):
            raise Invalid("unset: Expected a list of keys.", path="unset")
        self.set = _members("set", set)
        self.unset = [_key(name, f"unset[{at}]") for at, name in enumerate(unset or ())]
        self.add, self.remove = _items("add", add), _items("remove", remove)
        if not (self.set or self.unset or self.add or self.remove):
            raise Invalid("Give at least one of 'set', 'unset', 'add' and 'remove'.")
        for key in self.set.keys() & self.unset:
            raise Invalid(f"unset: {key[:100]!r} is both set and unset.", path="unset")
        self.unset += [key for key, (_, value) in self.set.items() if value is None]
        self._choices: dict[tuple[str, Field], Node] = {}

    def __call__(self, document: Document) -> Metadata:
        metadata: Metadata = _copy(document.metadata)
        for key, (name, value) in self.set.items():
            if value is not None:
                _put(metadata, key, name, value)
        for key in self.unset:
            for holder, name in list(_slots(metadata, key, nested=True)):
                del holder[name]
        fields = fields_of(document.source.fields) if self.add or self.remove else {}
        for key, (_, values) in self.remove.items():
            for holder, name in _slots(metadata, key):
                holder[name] = self._without(key, holder[name], values, fields.get(key))
        for key, (name, values) in self.add.items():
            _add(metadata, key, name, values, fields.get(key))
        return metadata

    def _without(self, key: str, held: Any, values: list[Scalar], field: Field | None) -> Any:
        declared = field or Field("list")
        if (key, declared) not in self._choices:
            self._choices[key, declared] = leaves(Condition(key, "in", tuple(values), ""), declared)

        def chosen(item: Any, in_list: bool) -> bool:
            if isinstance(item, list):
                return any(chosen(each, True) for each in item)
            return evaluate(self._choices[key, declared], _reading(key, item, in_list, field))

        def rest(item: Any, in_list: bool) -> list[Any]:
            if not chosen(item, in_list):
                return [item]
            if isinstance(item, list):
                return [left for each in item for left in rest(each, True)]
            parts = _parts(key, item, in_list, field)
            left = [part for part in parts if not chosen(part, True)]
            return left if len(left) < len(parts) else []  # or it was the whole text that matched

        return rest(held, False) if chosen(held, False) else held


def _add(
    metadata: Metadata, key: str, name: str, values: list[Scalar], field: Field | None
) -> None:
    slots = list(_slots(metadata, key))
    held = slots[0][0][slots[0][1]] if slots else None
    items = list(held) if isinstance(held, list) else _parts(key, held, False, field)
    terms = {term for item in items for term in identity(key, item, field)}
    before = len(items)
    for value in values:
        if not (own := identity(key, value, field)) <= terms:
            items.append(value)
            terms |= own
    if len(items) > before:
        if slots:
            slots[0][0][slots[0][1]] = items
        else:
            _put(metadata, key, name, items)


def _parts(key: str, value: Any, in_list: bool, field: Field | None) -> list[Any]:
    if is_blank(value):
        return []
    return list(parts_of(key, value, in_list, field)) if isinstance(value, str) else [value]


def _reading(key: str, item: Any, in_list: bool, field: Field | None) -> Reading:
    reading: Reading = {}
    for lane, term in [] if isinstance(item, dict) else read_value(key, item, in_list, field):
        reading.setdefault((key, lane), set()).add(term)
    return reading


def _put(metadata: Metadata, key: str, name: str, value: Any) -> None:
    slots = list(_slots(metadata, key))
    for holder, old in slots:
        holder[old] = _copy(value)
    if slots:
        return
    head, dot, rest = name.partition(".")
    parents = [each for old, each in metadata.items() if fold_key(old) == fold_key(head)]
    if dot and rest and parents and isinstance(parents[0], dict):
        _put(parents[0], fold_key(rest), rest, value)
    else:
        metadata[name] = _copy(value)


def _slots(holder: Any, key: str, nested: bool = False) -> Iterator[tuple[Metadata, str]]:
    """Every member that flattens to the key, or with `nested` to a key under it."""
    if isinstance(holder, list):
        for item in holder:
            yield from _slots(item, key, nested)
    elif isinstance(holder, dict):
        for name, value in holder.items():
            folded = fold_key(name)
            if folded == key or (nested and folded.startswith(key + ".")):
                yield holder, name
            elif key.startswith(folded + "."):
                yield from _slots(value, key[len(folded) + 1 :], nested)


def _copy(value: Any) -> Any:
    return marshal.loads(marshal.dumps(value, 2))  # ten times as fast as `deepcopy`


def _key(name: Any, path: str) -> str:
    key = read_key(name, path)
    if key[0] == "$":
        raise Invalid(f"{path}: Keys that start with '$' are reserved.", path=path)
    return key


def _members(path: str, sent: Mapping[str, Any] | None) -> dict[str, tuple[str, Any]]:
    """By folded key: the key as it was sent, and its value."""
    try:
        cleaned = {} if sent is None else clean_metadata(sent)
    except SluiceError as error:
        raise type(error)(f"{path}: {error.message}", path=path) from None
    members = {_key(name, f"{path}.{name[:100]}"): (name, cleaned[name]) for name in cleaned}
    if len(members) < len(cleaned):
        raise Invalid(f"{path}: A key is given twice, in different spellings.", path=path)
    return members


def _items(path: str, sent: Mapping[str, Any] | None) -> dict[str, tuple[str, list[Scalar]]]:
    items = {}
    for key, (name, value) in _members(path, sent).items():
        values = value if isinstance(value, list) else [value]
        if any(is_blank(each) or isinstance(each, dict | list) for each in values):
            place = f"{path}.{name[:100]}"
            raise Invalid(f"{place}: Expected a value or a list of values.", path=place)
        items[key] = name, values
    return items
