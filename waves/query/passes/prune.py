"""Removes what can have no solution. A site without tanks then pays nothing for the part of a rule about tanks."""

from typing import Any

from pyoxigraph import Literal

from waves.query.algebra import Empty, Extend, Filter, Group, Join, LeftJoin, Mark, Minus, Node, Project, Union
from waves.query.passes.context import Context
from waves.query.trees import rewrite


def prune_empty(root: Node, _context: Context) -> Node:
    return rewrite(root, _prune)


def _prune(node: Any) -> Any:
    match node:
        case Join(Empty(), _) | Join(_, Empty()) | LeftJoin(left=Empty()) | Minus(left=Empty()) | Mark(left=Empty()):
            return Empty()
        case Filter(child=Empty()) | Extend(child=Empty()) | Project(child=Empty()):
            return Empty()
        # Without keys, an aggregate has one solution even when nothing matches.
        case Group(child=Empty(), keys=keys) if keys:
            return Empty()
        case LeftJoin(left, Empty(), _) | Minus(left, Empty()):
            return left
        case Mark(left, Empty(), _, variable):
            return Extend(left, variable, Literal(False))
        case Union(branches):
            kept = tuple(branch for branch in branches if not isinstance(branch, Empty))
            return Union(kept) if len(kept) > 1 else next(iter(kept), Empty())
    return node
