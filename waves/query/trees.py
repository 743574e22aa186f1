"""Walks, rewrites and builds the trees of the algebra, and says which variables they bind."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

from pyoxigraph import NamedNode

from waves.query.algebra import (
    UNIT,
    Bgp,
    Call,
    Expression,
    Extend,
    Filter,
    Graph,
    Group,
    Join,
    LeftJoin,
    Mark,
    Minus,
    Node,
    Part,
    Path,
    Pattern,
    Project,
    Service,
    Union,
    Values,
    Var,
)

T = TypeVar("T")


def parts_of(item: object) -> Iterable[Any]:
    if isinstance(item, Part):
        return vars(item).values()
    return item if isinstance(item, tuple) else ()


def walk(item: object, wanted: type[T]) -> Iterator[T]:
    """Every node, expression, pattern or term of a type, from the root down."""
    pending = [item]
    while pending:
        item = pending.pop()
        if isinstance(item, wanted):
            yield item
        pending += reversed(list(parts_of(item)))


def rewrite(item: T, rule: Callable[[Any], Any], spare: type | tuple[type, ...] = ()) -> T:
    """Apply a rule to everything, leaves first. Of the types in `spare` it sees the outside only."""
    rewritten: Any = item
    if isinstance(item, tuple):
        return tuple(rewrite(each, rule, spare) for each in item)  # type: ignore[return-value]
    if isinstance(item, Part) and not isinstance(item, spare):
        rewritten = type(item)(*(rewrite(part, rule, spare) for part in parts_of(item)))
    return rule(rewritten)  # type: ignore[no-any-return]


def map_parts(item: Any, rule: Callable[[Any], Any]) -> Any:
    """One level of a rewrite that works from the root down."""
    if isinstance(item, tuple):
        return tuple(map(rule, item))
    return type(item)(*map(rule, parts_of(item))) if isinstance(item, Part) else item


def variables_of(item: object) -> list[Var]:
    return list(dict.fromkeys(walk(item, Var)))


def in_scope(node: Node) -> list[Var]:
    """§18.2.1."""
    match node:
        case Join() | LeftJoin():
            found = in_scope(node.left) + in_scope(node.right)
        case Union():
            found = [variable for branch in node.branches for variable in in_scope(branch)]
        case Minus():
            found = in_scope(node.left)
        case Mark():
            found = [*in_scope(node.left), node.variable]
        case Filter() | Service():
            found = in_scope(node.child)
        case Graph():
            found = variables_of(node.name) + in_scope(node.child)
        case Extend():
            found = [*in_scope(node.child), node.variable]
        case Group():
            found = [*node.keys, *(variable for variable, _ in node.aggregates)]
        case Project():
            found = list(node.variables)
        case _:
            found = variables_of(node)
    return list(dict.fromkeys(found))


def certain(node: Node) -> set[Var]:
    """The variables that every solution binds."""
    match node:
        case Bgp():
            return set(variables_of(tuple(pattern.terms for pattern in node.patterns)))
        case Values():
            return {each for n, each in enumerate(node.variables) if all(row[n] is not None for row in node.rows)}
        case Join():
            return certain(node.left) | certain(node.right)
        case LeftJoin() | Minus() | Mark():
            return certain(node.left)
        case Union():
            return set.intersection(*map(certain, node.branches))
        case Filter() | Extend() | Graph():
            return certain(node.child)
        case Group():
            return certain(node.child) & set(node.keys)
        case Project():
            return certain(node.child) & set(node.variables)
    return set()


def properties_of(item: object) -> set[NamedNode] | None:
    """The properties of the triples that can bear on the answer, or None if any can."""
    predicates = tuple(pattern.predicate for pattern in walk(item, Pattern))
    # A path of no length matches every node of the graph.
    if variables_of(predicates) or any(path.operator in "!*?" for path in walk(predicates, Path)):
        return None
    return set(walk(predicates, NamedNode))


def join(*nodes: Node) -> Node:
    return reduce(Join, [node for node in nodes if node != UNIT] or [UNIT])


def in_each_graph(node: Graph, variable: Var, names: Iterable[NamedNode]) -> Node:
    branches = tuple(Join(replace(node, name=name), Values((variable,), ((name,),))) for name in names)
    return Union(branches) if branches else Values((variable,), ())


def all_of(conditions: Iterable[Expression]) -> Expression | None:
    listed = tuple(conditions)
    return Call("&&", listed) if len(listed) > 1 else next(iter(listed), None)


def conjuncts(condition: Expression | None) -> list[Expression]:
    if isinstance(condition, Call) and condition.function == "&&":
        return [each for argument in condition.arguments for each in conjuncts(argument)]
    return [] if condition is None else [condition]


def filtered(node: Node, condition: Expression | None) -> Node:
    return node if condition is None else Filter(node, condition)
