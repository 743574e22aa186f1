"""Removes what can have no solution. A site without tanks then pays nothing for the part of a rule about tanks."""

from waves.query.algebra import Empty, Extend, Filter, Group, Join, LeftJoin, Node, Project, rewrite
from waves.query.passes.context import Context


def prune_empty(root: Node, _context: Context) -> Node:
    return rewrite(root, _prune)


def _prune(node: Node) -> Node:
    match node:
        case Join(Empty(), _) | Join(_, Empty()) | LeftJoin(Empty(), _, _):
            return Empty()
        case Filter(child=Empty()) | Extend(child=Empty()) | Project(child=Empty()):
            return Empty()
        # Without keys, an aggregate has one solution even when nothing matches.
        case Group(child=Empty(), keys=keys) if keys:
            return Empty()
        case LeftJoin(left, Empty(), _):
            return left
    return node
