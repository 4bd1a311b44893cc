"""A row for each term, and the condition that picks those which a filter needs.

Infinity can't replace a document's rows in one transaction. So every write of a document has an
id, its last row is a *seal*, and a reader uses only the rows of the newest sealed write.

Terms are in hexadecimal. That keeps their order, and no user's text is ever part of a condition.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from sluice.metadata.filters.tree import And, Equals, Holds, Node, Not, Or, Present, Within

COLUMNS = {
    "number": "int64",
    "stamp": "int64",
    "batch": "int64",
    "slot": "int64",
    "term": "varchar",
}
# A term's slot is a hash of its key, since numbers compare faster than text. These are the others.
SEAL, TOMBSTONE, PROGRESS, BUILT_INS = 0, 1, 2, 3
_HASHES = 2**16

# Past these, all rows of a key are fetched rather than those that may fit.
MAX_CONDITIONS = 100
MAX_TERMS = 2000


@lru_cache(maxsize=4096)
def slot_of(key: str) -> int:
    """Nested keys share their parent's. The built-in keys' are low, to tell them from the rest."""
    digest = hashlib.blake2b(key.partition(".")[0].encode(), digest_size=6).digest()
    number = int.from_bytes(digest)
    return BUILT_INS + number % (_HASHES - BUILT_INS) if key[:1] == "$" else _HASHES + number


def encode(key: str, lane: str, term: str = "") -> str:
    return f"{key}\0{lane}{term}".encode().hex()


def decode(encoded: str) -> tuple[str, str, str]:
    key, _, rest = bytes.fromhex(encoded).decode().partition("\0")
    return key, rest[0], rest[1:]


def needed(tree: Node, whole_keys: Iterable[str] = (), *, all_keys: bool = False) -> str:
    """True of the seals and of every row that bears on the answer, and perhaps of more."""
    leaves = set(_leaves(tree))
    slots = {SEAL, TOMBSTONE, *map(slot_of, whole_keys)}
    conditions: list[str] = []
    for leaf in leaves:
        tests = _tests(leaf)
        if tests is None or len(conditions) + len(tests) > MAX_CONDITIONS:
            slots.add(slot_of(leaf.key))
        elif tests:
            conditions += [f"(slot = {slot_of(leaf.key)} and {test})" for test in tests]
    conditions.append(one_of("slot", slots))
    if all_keys:
        conditions.append(f"slot >= {_HASHES}")
    return _any(conditions)


def one_of(column: str, numbers: Iterable[int]) -> str:
    return f"{column} in ({', '.join(map(str, numbers))})"


def _leaves(node: Node) -> Iterator[Equals | Within | Holds | Present]:
    if isinstance(node, And | Or):
        for child in node.children:
            yield from _leaves(child)
    elif isinstance(node, Not):
        yield from _leaves(node.child)
    else:
        yield node


def _tests(leaf: Equals | Within | Holds | Present) -> list[str] | None:
    if isinstance(leaf, Present):
        return None
    start = encode(leaf.key, leaf.lane)
    end = f"{start}g"  # after every hexadecimal digit
    if isinstance(leaf, Equals):
        if len(leaf.terms) > MAX_TERMS:
            return None
        terms = ", ".join(f"'{encode(leaf.key, leaf.lane, term)}'" for term in leaf.terms)
        return [f"term in ({terms})"] if terms else []
    if isinstance(leaf, Holds):
        return [f"{_between(start, end)} and char_position(term, '{leaf.text.encode().hex()}') > 0"]
    return [
        _between(
            start + (low or "").encode().hex(), end if high is None else start + high.encode().hex()
        )
        for low, high in leaf.spans
    ]


def _between(low: str, high: str) -> str:
    return f"term >= '{low}' and term < '{high}'"


def _any(conditions: Sequence[str]) -> str:
    """Balanced, since the SDK walks the expression recursively."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    return f"({_any(conditions[:half])} or {_any(conditions[half:])})"
