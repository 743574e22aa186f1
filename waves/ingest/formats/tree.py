"""A JSON or XML document as a tree that can be walked in any order, with its large branches on disk."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import IO, Any

from waves.errors import InputError

MAX_DEPTH = 64
MAX_VALUE = 1_000_000
_HELD_OPEN, _HELD_CLOSED, _ENTRY = 32_000, 4_000, 20

Node = Any
"""A Branch, or what is small and counts as one line: a scalar, a list, or an object as a tuple of (key, node)."""
Entry = tuple[str, int, Node]
"""A key, which is empty in a list, and the line on which the node starts."""


@dataclass(slots=True)
class Branch:
    keyed: bool
    length: int = 0
    keys: int = 0
    """How many its objects have, down to the first list."""
    weight: int = 0
    """About how many characters are held in memory."""
    held: list[Entry] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)


class Tree:
    """Keeps the entries of branches in a temporary file, which nothing else can reach."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, branch: Branch, entry: Entry, weight: int = 0) -> None:
        """A branch is added once it is complete, and brings its own weight."""
        key, _, node = entry
        if isinstance(node, Branch):
            if node.weight > _HELD_CLOSED:
                self._spill(node)
            weight = node.weight
            branch.keys += node.keys if node.keyed else 0
        elif type(node) is tuple:
            branch.keys += len(node)
        branch.held.append(entry)
        branch.length += 1
        branch.keys += 1
        branch.weight += weight + len(key) + _ENTRY
        if branch.weight > _HELD_OPEN:
            self._spill(branch)

    def entries(self, node: Node, line: int) -> Iterator[Entry]:
        if type(node) is tuple:
            return iter([(key, line, child) for key, child in node])
        if isinstance(node, Branch):
            return chain(self._spilled(node), node.held) if node.offsets else iter(node.held)
        return zip(repeat(""), repeat(line), node)

    def _spilled(self, branch: Branch) -> Iterator[Entry]:
        for offset in branch.offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)

    def _spill(self, branch: Branch) -> None:
        branch.offsets.append(self._file.seek(0, 2))
        pickle.dump(branch.held, self._file, pickle.HIGHEST_PROTOCOL)
        branch.held, branch.weight = [], 0


def is_scalar(node: Node) -> bool:
    return not isinstance(node, (Branch, list, tuple))


def is_object(node: Node) -> bool:
    return node.keyed if isinstance(node, Branch) else type(node) is tuple


def length_of(node: Node) -> int:
    return node.length if isinstance(node, Branch) else len(node)


def too_deep(line: int) -> InputError:
    return InputError(f"it is nested more than {MAX_DEPTH} deep. Export a plain list of readings.", line=line)


def too_long(line: int) -> InputError:
    return InputError(f"a value is longer than {MAX_VALUE:,} characters. Export the readings without it.", line=line)
