"""The neutral filter tree, which every index evaluates.

Its leaves speak of terms (see `values.reading`), and are true when any term of the key's lane fits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sluice.metadata.values.reading import Lane


@dataclass(frozen=True, slots=True)
class And:
    children: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Or:
    children: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Not:
    child: "Node"


@dataclass(frozen=True, slots=True)
class Equals:
    key: str
    lane: Lane
    terms: frozenset[str]


# `low <= term < high`, where None sets no limit. What comes straight after a term is term + "\0".
Span = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True)
class Within:
    key: str
    lane: Lane
    spans: tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Holds:
    key: str
    lane: Lane
    text: str  # never empty
    where: Literal["anywhere", "start", "end"]


@dataclass(frozen=True, slots=True)
class Present:
    """The key, or one nested under it, has a term in any lane."""

    key: str


Node = And | Or | Not | Equals | Within | Holds | Present
EVERYTHING = And(())
NOTHING = Or(())


def all_of(nodes: Iterable[Node]) -> Node:
    return _join(And, nodes, NOTHING)


def any_of(nodes: Iterable[Node]) -> Node:
    return _join(Or, nodes, EVERYTHING)


def negate(node: Node) -> Node:
    if isinstance(node, Not):
        return node.child
    return NOTHING if node == EVERYTHING else EVERYTHING if node == NOTHING else Not(node)


def _join(kind: type[And] | type[Or], nodes: Iterable[Node], decisive: Node) -> Node:
    children: list[Node] = []
    for node in nodes:
        if isinstance(node, kind):
            children += node.children
        else:
            children.append(node)
    if decisive in children:
        return decisive
    return children[0] if len(children) == 1 else kind(tuple(children))
