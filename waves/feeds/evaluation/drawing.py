"""The graph as plain data, for the command and the console to draw. `dataclasses.asdict` makes JSON of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from waves.feeds.evaluation.operators import Operator, WindowOperator, upstream
from waves.feeds.evaluation.plans import Kind
from waves.feeds.evaluation.scheduler import Strategy


@dataclass(frozen=True)
class Node:
    id: str
    kind: Kind | Literal["publication"]
    label: str
    """A source's key, a predicate, a window's extent or a publication's name. A union has none."""
    inputs: tuple[str, ...]
    """A join's are its stream, then its window."""
    publications: tuple[str, ...]
    received: int = 0
    """Since it entered the graph. A filter receives only what the index could not rule out."""
    passed: int = 0
    held: int = 0


@dataclass(frozen=True)
class Drawing:
    nodes: tuple[Node, ...]
    """Each comes after its inputs."""
    strategy: Strategy
    threads: int


def draw(roots: Mapping[str, Operator]) -> tuple[Node, ...]:
    names = sorted(roots)
    users: defaultdict[Operator, list[str]] = defaultdict(list)
    for name in names:
        for operator in upstream([roots[name]]):
            users[operator].append(name)
    nodes = [
        Node(
            operator.key,
            operator.kind,
            operator.label,
            tuple(each.key for each in operator.inputs),
            tuple(publications),
            _passed(operator) if operator.is_inlined else operator.received,
            _passed(operator),
            len(operator.contents) if isinstance(operator, WindowOperator) else 0,
        )
        for operator, publications in users.items()
    ]
    for name in names:
        passed = _passed(roots[name])
        nodes.append(Node(f"publication:{name}", "publication", name, (roots[name].key,), (name,), passed, passed))
    return tuple(nodes)


def _passed(operator: Operator) -> int:
    return sum(each.passed for each in operator.outlets())
