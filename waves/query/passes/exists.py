"""Turns EXISTS into a join. The standard substitutes the outer solution (§18.6), which is not always the same."""

from itertools import count
from typing import Any

from waves.query.algebra import (
    Exists,
    Expression,
    Extend,
    Filter,
    Group,
    Join,
    LeftJoin,
    Mark,
    Minus,
    Node,
    Project,
    Union,
    Var,
)
from waves.query.declined import Declined
from waves.query.passes.context import Context
from waves.query.trees import all_of, certain, conjuncts, filtered, in_scope, rewrite, variables_of, walk


def join_exists(root: Node, _context: Context) -> Node:
    names = (Var(f"@exists{number}") for number in count())

    def marked(node: Node, expression: Expression) -> tuple[Node, Expression]:
        def mark(part: Any) -> Any:
            nonlocal node
            if not isinstance(part, Exists):
                return part
            node = _mark(node, part, name := next(names))
            return name

        expression = rewrite(expression, mark, spare=Exists)
        return node, expression

    def lift(node: Any) -> Any:
        match node:
            case Filter():
                return Filter(*marked(node.child, node.condition))
            case Extend():
                child, expression = marked(node.child, node.expression)
                return Extend(child, node.variable, expression)
            case LeftJoin() if inner := [each for each in conjuncts(node.condition) if any(walk(each, Exists))]:
                if outer := set(variables_of(tuple(inner))) & (set(in_scope(node.left)) - certain(node.right)):
                    raise _correlated(outer, next(walk(tuple(inner), Exists)))
                rest = all_of(each for each in conjuncts(node.condition) if each not in inner)
                return LeftJoin(node.left, lift(filtered(node.right, all_of(inner))), rest)
        return node

    return rewrite(root, lift)


def _mark(left: Node, exists: Exists, name: Var) -> Mark:
    right, condition = exists.pattern, None
    if isinstance(right, Filter):
        own = [each for each in conjuncts(right.condition) if certain(right).issuperset(variables_of(each))]
        condition = all_of(each for each in conjuncts(right.condition) if each not in own)
        right = filtered(right.child, all_of(own))
    if outer := _sensitive(right) & set(in_scope(left)):
        raise _correlated(outer, exists)
    return Mark(left, right, condition, name)


def _correlated(variables: set[Var], exists: Exists) -> Declined:
    name = min(variable.name for variable in variables)
    return Declined(f"EXISTS uses the outer ?{name} where a join would not see it.", exists.line)


def _sensitive(node: Node) -> set[Var]:
    """The variables for which a value from outside does more than select among the solutions."""
    match node:
        case Join():
            return _sensitive(node.left) | _sensitive(node.right)
        case Union():
            return set().union(*map(_sensitive, node.branches))
        case Filter():
            return _sensitive(node.child) | (set(variables_of(node.condition)) - certain(node.child))
        case Extend():
            return _sensitive(node.child) | (set(variables_of(node.expression)) - certain(node.child)) | {node.variable}
        case LeftJoin() | Mark():
            unsure = set(variables_of((node.right, node.condition))) - certain(node.left)
            return _sensitive(node.left) | _sensitive(node.right) | unsure
        case Minus():
            return _sensitive(node.left) | set(variables_of(node.right))
        case Group():
            return _sensitive(node.child) | (set(variables_of(node)) - certain(node))
        case Project():
            return set(node.variables) if node.is_sliced else _sensitive(node.child) & set(node.variables)
    return set()
