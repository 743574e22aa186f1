"""Turns a SELECT clause and its modifiers into the algebra (§18.2.4 and §18.2.5)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from waves.errors import InputError
from waves.query.algebra import UNIT, Aggregate, Call, Exists, Expression, Extend, Group, Node, Project, Var
from waves.query.syntax.timestamps import stamp
from waves.query.trees import all_of, filtered, in_scope, join, rewrite, variables_of


@dataclass(frozen=True)
class Binding:
    expression: Expression
    variable: Var
    line: int


@dataclass(frozen=True)
class Select:
    """With no items, it is `SELECT *`."""

    items: list[Var | Binding] = field(default_factory=list)
    distinct: bool = False
    line: int = 0


@dataclass(frozen=True)
class Modifiers:
    group_by: list[Binding | Expression]
    having: list[Expression]
    order_by: list[tuple[Expression, bool]]
    offset: int
    limit: int | None
    values: Node = UNIT


def extend(node: Node, binding: Binding) -> Node:
    if binding.variable in in_scope(node):
        raise InputError(f"?{binding.variable.name} already has a value here. Use another name.", line=binding.line)
    return Extend(node, binding.variable, without_aggregates(binding.expression))


def without_aggregates(expression: Expression) -> Expression:
    def refuse(part: Any) -> Any:
        if isinstance(part, Aggregate):
            raise InputError("an aggregate belongs in SELECT, HAVING or ORDER BY.", line=part.line)
        return part

    return rewrite(expression, refuse, spare=Exists)


def translate_select(clause: Select | None, node: Node, modifiers: Modifiers, fresh: Callable[[], Var]) -> Project:
    """CONSTRUCT and ASK have no clause, and see what grouping leaves."""
    select = clause or Select()
    aggregates: dict[Aggregate, Var] = {}

    def lift(expression: Expression) -> Expression:
        """Replace each aggregate by a variable that the Group will bind."""
        return rewrite(
            expression,
            lambda part: aggregates.setdefault(part, fresh()) if isinstance(part, Aggregate) else part,
            Exists,
        )

    bindings = [replace(item, expression=lift(item.expression)) for item in select.items if isinstance(item, Binding)]
    having = all_of(map(lift, modifiers.having))
    order_by = [(lift(expression), descends) for expression, descends in modifiers.order_by]
    aliases = [binding.variable for binding in bindings]
    if modifiers.group_by or aggregates:
        node = _group(node, modifiers.group_by, aggregates, select.line, fresh)
        if clause:
            _check_grouped(clause, bindings, in_scope(node))

    # The standard hides SELECT's names from HAVING. Jena does not, so queries written for C-SPARQL rely on them.
    is_late = not set(aliases).isdisjoint(variables_of(having))
    node = join(filtered(node, None if is_late else having), modifiers.values)
    for binding in bindings:
        node = extend(node, binding)
    node = filtered(node, having if is_late else None)

    selected = [item.variable if isinstance(item, Binding) else item for item in select.items]
    variables = dict.fromkeys(selected or (variable for variable in in_scope(node) if not variable.hidden))
    order = []
    for expression, descends in order_by:
        node, key = _named(node, expression, fresh)
        order.append((key, descends))
    node = stamp(node, fresh)
    return Project(node, tuple(variables), select.distinct, tuple(order), modifiers.offset, modifiers.limit)


def _named(node: Node, expression: Expression, fresh: Callable[[], Var]) -> tuple[Node, Var]:
    if isinstance(expression, Var):
        return node, expression
    variable = fresh()
    return Extend(node, variable, without_aggregates(expression)), variable


def _group(
    node: Node,
    group_by: list[Binding | Expression],
    aggregates: dict[Aggregate, Var],
    line: int,
    fresh: Callable[[], Var],
) -> Group:
    keys, computed = [], []
    for key in group_by:
        node, name = (extend(node, key), key.variable) if isinstance(key, Binding) else _named(node, key, fresh)
        keys.append(name)
    visible = [variable for variable in in_scope(node) if not variable.hidden]
    for aggregate, name in aggregates.items():
        if aggregate.argument is not None:
            node, argument = _named(node, aggregate.argument, fresh)
            aggregate = replace(aggregate, argument=argument)
        elif aggregate.distinct:
            # Blank nodes are no part of a solution, so what tells two apart has to be spelt out.
            aggregate = replace(aggregate, argument=Call("SOLUTION", tuple(visible), line))
        computed.append((name, aggregate))
    return Group(node, tuple(dict.fromkeys(keys)), tuple(computed))


def _check_grouped(select: Select, bindings: list[Binding], grouped: list[Var]) -> None:
    if not select.items:
        raise InputError("SELECT * cannot be grouped. Name the variables.", line=select.line)
    known = {*grouped, *(binding.variable for binding in bindings)}
    expressions = tuple(binding.expression for binding in bindings)
    outside_exists = rewrite(expressions, lambda part: None if isinstance(part, Exists) else part, spare=Exists)
    for variable in [*(item for item in select.items if isinstance(item, Var)), *variables_of(outside_exists)]:
        if variable not in known:
            cause = f"?{variable.name} is selected but not grouped. Add it to GROUP BY, or aggregate it."
            raise InputError(cause, line=select.line)
