"""The RoSeS algebra (§2.2): union, filter, window and join. Nodes are values, so equal subgraphs compare equal."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

FieldName = Literal["title", "description", "author", "category", "language", "item", "link", "date", "place"]
Operator = Literal["contains", "similar", "=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True)
class Position:
    line: int
    column: int


@dataclass(frozen=True)
class Field:
    name: FieldName
    of_window: bool = False


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Date:
    """A literal that is compared with DATE: all the instants of a day, or just one."""

    start: int
    end: int


@dataclass(frozen=True)
class Keywords:
    of: Field | Text


Operand = Field | Text | Date | Keywords


@dataclass(frozen=True)
class Comparison:
    left: Operand
    operator: Operator
    right: Operand


@dataclass(frozen=True)
class Not:
    term: "Predicate"


@dataclass(frozen=True)
class And:
    terms: tuple["Predicate", ...]


@dataclass(frozen=True)
class Or:
    terms: tuple["Predicate", ...]


Predicate = Comparison | Not | And | Or


@dataclass(frozen=True)
class Source:
    address: str
    """A URL or a path as written; after resolution, the key under which acquisition gives its items."""
    at: Position | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Named:
    """Another publication, or a named source. Resolution replaces it."""

    name: str
    at: Position | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Collection:
    """The sources that a search finds. Resolution replaces it by their union, which may be empty."""

    query: str
    at: Position | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Union:
    inputs: tuple["Stream", ...]


@dataclass(frozen=True)
class Filter:
    input: "Stream"
    predicate: Predicate


@dataclass(frozen=True)
class Window:
    """Exactly one of `duration`, in microseconds, and `count` is set."""

    input: "Stream"
    duration: int | None = None
    count: int | None = None


@dataclass(frozen=True)
class Join:
    """Keeps the items of `input` that match at least one of the window's, and attaches those."""

    input: "Stream"
    window: Window
    predicate: Predicate


Stream = Source | Named | Collection | Union | Filter | Join


def nodes(stream: Stream) -> Iterator[Stream]:
    """Each once, however many paths lead to it."""
    pending, visited = [stream], set()
    while pending:
        if id(node := pending.pop()) in visited:
            continue
        visited.add(id(node))
        yield node
        match node:
            case Union():
                pending.extend(reversed(node.inputs))
            case Filter():
                pending.append(node.input)
            case Join():
                pending += node.window.input, node.input


def leaves(stream: Stream) -> Iterator[Source | Named | Collection]:
    return (node for node in nodes(stream) if isinstance(node, Source | Named | Collection))


def all_of(*terms: Predicate) -> Predicate:
    return terms[0] if len(terms) == 1 else And(terms)


def subject(operand: Operand) -> Field | Text | Date:
    return operand.of if isinstance(operand, Keywords) else operand
