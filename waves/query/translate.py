"""Turns a parse tree into the algebra, as SPARQL 1.1 §18.2 prescribes."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from lark import Token, v_args
from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import (
    UNIT,
    Aggregate,
    Bgp,
    Call,
    Expression,
    Extend,
    Filter,
    Group,
    Join,
    LeftJoin,
    Node,
    Project,
    Query,
    Var,
    Window,
    in_scope,
    rewrite,
)
from waves.query.terms import TermTranslator
from waves.timeline import DAY, HOUR, MINUTE, SECOND

_DURATION = re.compile(r"P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?", re.I)


@dataclass(frozen=True)
class _Binding:
    expression: Expression
    variable: Var
    line: int


@dataclass(frozen=True)
class _Condition:
    expression: Expression


@dataclass(frozen=True)
class _Optional:
    group: "_Group"


@dataclass(frozen=True)
class _Group:
    """A group's own filters are kept apart, since in an OPTIONAL they also see the variables to its left."""

    pattern: Node
    condition: Expression | None = None

    @property
    def node(self) -> Node:
        return self.pattern if self.condition is None else Filter(self.pattern, self.condition)


@dataclass(frozen=True)
class _Select:
    distinct: bool
    items: list[Var | _Binding]
    line: int


@v_args(inline=True)
class Translator(TermTranslator):
    def __init__(self, base: str, sparql: str) -> None:
        super().__init__(base)
        self._sparql = sparql
        self._windows: dict[str, Window] = {}

    def start(self, *children: Any) -> Query:
        root, template = children[-1]
        output = next((child.value for child in children if isinstance(child, NamedNode)), None)
        return Query(output, tuple(self._windows.values()), root, template, self._sparql)

    def register(self, stream: NamedNode) -> NamedNode:
        return stream

    @v_args(meta=True)
    def window_declaration(self, meta: Any, children: list[Any]) -> None:
        name, stream, length, step = children
        if name.value in self._windows:
            raise InputError("two windows have this name. Rename one.", line=meta.line)
        window = Window(name.value, stream.value, _duration(length), _duration(step or length), meta.line)
        self._windows[name.value] = window

    def select_query(self, select: _Select, _windows: Any, where: _Group, modifiers: Any) -> tuple[Node, None]:
        return self.subquery(select, where, modifiers).node, None

    def construct_query(self, *children: Any) -> tuple[Node, Any]:
        return children[-1].node, children[0] if isinstance(children[0], tuple) else ()

    @v_args(meta=True)
    def select(self, meta: Any, children: list[Any]) -> _Select:
        return _Select(bool(children[0]), children[1:], meta.line)

    @v_args(meta=True)
    def alias(self, meta: Any, children: list[Any]) -> _Binding:
        return _Binding(children[0], children[1], meta.line)

    bind = alias

    def modifiers(self, group_by: Any, having: Any) -> tuple[list[Any], list[Expression]]:
        return group_by.children if group_by else [], having.children if having else []

    def filter(self, expression: Expression) -> _Condition:
        return _Condition(expression)

    def optional(self, group: _Group) -> _Optional:
        return _Optional(group)

    def window(self, keyword: Token, name: NamedNode, group: _Group) -> _Group:
        if name.value not in self._windows:
            raise InputError("this window is not declared. Add a FROM NAMED WINDOW for it.", line=keyword.line)

        def place(node: Node) -> Node:
            unplaced = isinstance(node, Bgp) and node.patterns and node.window is None
            return Bgp(node.patterns, name.value) if isinstance(node, Bgp) and unplaced else node

        return _Group(rewrite(group.node, place))

    def group(self, *elements: Any) -> _Group:
        """§18.2.2.6."""
        node: Node = UNIT
        conditions = []
        for element in elements:
            match element:
                case _Condition(expression):
                    conditions.append(expression)
                case _Optional(group):
                    node = LeftJoin(node, group.pattern, group.condition)
                case _Binding():
                    node = _extend(node, element)
                case _Group():
                    node = _join(node, element.node)
                case _:
                    node = _join(node, Bgp(element))
        return _Group(node, _all_of(conditions))

    def subquery(self, select: _Select, where: _Group, modifiers: tuple[list[Any], list[Expression]]) -> _Group:
        """§18.2.4."""
        group_by, having = modifiers
        node = where.node
        aggregates: dict[Aggregate, Var] = {}
        items = [
            replace(item, expression=self._lift(item.expression, aggregates)) if isinstance(item, _Binding) else item
            for item in select.items
        ]
        condition = _all_of([self._lift(expression, aggregates) for expression in having])
        if group_by or aggregates:
            keys = []
            for key in group_by:
                if not isinstance(key, Var):
                    binding = key if isinstance(key, _Binding) else _Binding(key, self.fresh(), select.line)
                    node, key = _extend(node, binding), binding.variable
                keys.append(key)
            node = Group(node, tuple(dict.fromkeys(keys)), tuple((name, each) for each, name in aggregates.items()))
            for item in items:
                if isinstance(item, Var) and item not in keys:
                    cause = f"?{item.name} is selected but not grouped. Add it to GROUP BY, or aggregate it."
                    raise InputError(cause, line=select.line)
        node = _Group(node, condition).node
        node = reduce(_extend, (item for item in items if isinstance(item, _Binding)), node)
        variables = [item.variable if isinstance(item, _Binding) else item for item in items]
        visible = variables or [variable for variable in in_scope(node) if not variable.hidden]
        return _Group(Project(node, tuple(visible), select.distinct))

    def _lift(self, expression: Expression, aggregates: dict[Aggregate, Var]) -> Expression:
        """Replace each aggregate by a variable that the Group will bind."""
        match expression:
            case Aggregate():
                return aggregates.setdefault(expression, self.fresh())
            case Call():
                return replace(
                    expression, arguments=tuple(self._lift(each, aggregates) for each in expression.arguments)
                )
        return expression


def _join(left: Node, right: Node) -> Node:
    if UNIT in (left, right):
        return right if left == UNIT else left
    return Join(left, right)


def _extend(node: Node, binding: _Binding) -> Node:
    if binding.variable in in_scope(node):
        raise InputError(f"?{binding.variable.name} already has a value here. Use another name.", line=binding.line)
    return Extend(node, binding.variable, binding.expression)


def _all_of(conditions: list[Expression]) -> Expression | None:
    return reduce(lambda left, right: Call("&&", (left, right)), conditions) if conditions else None


def _duration(token: Token) -> int:
    match = _DURATION.fullmatch(token)
    parts = zip(match.groups(), (7 * DAY, DAY, HOUR, MINUTE, SECOND), strict=True) if match else ()
    if length := sum(int(number[:18]) * unit for number, unit in parts if number):
        return length
    raise InputError(f"{token} is not a duration in whole seconds. Write it as PT15M, PT1H or P1D.", line=token.line)
