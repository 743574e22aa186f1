"""Turns graph patterns into the algebra (§18.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from lark import Token, v_args
from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import (
    UNIT,
    Bgp,
    Call,
    Exists,
    Expression,
    Graph,
    LeftJoin,
    Minus,
    Node,
    Path,
    Pattern,
    Service,
    Union,
    Values,
    Var,
)
from waves.query.syntax.select import Binding, Modifiers, Select, extend, translate_select, without_aggregates
from waves.query.syntax.terms import TermTranslator, at
from waves.query.trees import all_of, filtered, join, variables_of
from waves.rdf.terms import Term


@dataclass(frozen=True)
class Braces:
    """A group's own filters are kept apart, since in an OPTIONAL they also see the variables to its left."""

    pattern: Node
    condition: Expression | None = None

    @property
    def node(self) -> Node:
        return filtered(self.pattern, self.condition)


@dataclass(frozen=True)
class _Condition:
    expression: Expression


@dataclass(frozen=True)
class _Optional:
    group: Braces


@dataclass(frozen=True)
class _Without:
    group: Braces


@v_args(inline=True)
class PatternTranslator(TermTranslator):
    def __init__(self, base: str) -> None:
        super().__init__(base)
        self._labelled: set[Var] = set()

    def group(self, *elements: Any) -> Braces:
        """§18.2.2.6."""
        node: Node = UNIT
        conditions = [element.expression for element in elements if isinstance(element, _Condition)]
        for element in _merge_triples([element for element in elements if not isinstance(element, _Condition)]):
            match element:
                case _Optional(group):
                    node = LeftJoin(node, group.pattern, group.condition)
                case _Without(group):
                    node = Minus(node, group.node)
                case Binding():
                    node = extend(node, element)
                case Braces():
                    node = join(node, element.node)
                case tuple():
                    node = join(node, self._bgp(element))
                case _:
                    node = join(node, element)
        return Braces(node, all_of(conditions))

    def _bgp(self, patterns: tuple[Pattern, ...]) -> Bgp:
        blanks = {variable for variable in variables_of(patterns) if variable.hidden}
        if reused := [label for label, variable in self._blanks.items() if variable in blanks & self._labelled]:
            raise InputError(f"{reused[0]} stands in two graph patterns. Use a variable.", line=patterns[0].line)
        self._labelled |= blanks
        return Bgp(tuple(each for pattern in patterns for each in self._simplified(pattern)))

    def _simplified(self, pattern: Pattern) -> Iterator[Pattern]:
        """§18.2.2.4: sequences and inverses are plain triple patterns."""
        match pattern.predicate:
            case Path("^", (path,)):
                yield from self._simplified(Pattern(pattern.object, path, pattern.subject, line=pattern.line))
            case Path("/", paths):
                nodes = [pattern.subject, *(self.fresh() for _ in paths[1:]), pattern.object]
                for path, (subject, value) in zip(paths, pairwise(nodes), strict=True):
                    yield from self._simplified(Pattern(subject, path, value, line=pattern.line))
            case _:
                yield pattern

    def filter(self, expression: Expression) -> _Condition:
        return _Condition(without_aggregates(expression))

    def optional(self, group: Braces) -> _Optional:
        return _Optional(group)

    def minus(self, group: Braces) -> _Without:
        return _Without(group)

    def union(self, *groups: Braces) -> Union:
        return Union(tuple(group.node for group in groups))

    @v_args(meta=True)
    def graph(self, meta: Any, children: list[Any]) -> Node:
        return Graph(children[0], children[1].node, meta.line)

    @v_args(meta=True)
    def service(self, meta: Any, children: list[Any]) -> Service:
        silent, endpoint, group = children
        if not isinstance(endpoint, NamedNode):
            raise at(meta, "SERVICE cannot take a variable. Name an endpoint that the site lists.")
        return Service(endpoint, group.node, bool(silent), meta.line)

    @v_args(meta=True)
    def exists(self, meta: Any, children: list[Any]) -> Expression:
        found = Exists(children[1].node, meta.line)
        return Call("!", (found,), meta.line) if children[0] else found

    def undefined(self) -> None:
        return None

    def row(self, *terms: Term | None) -> tuple[Term | None, ...]:
        return terms

    @v_args(meta=True)
    def values_of_one(self, meta: Any, children: list[Any]) -> Values:
        return Values((children[0],), tuple((term,) for term in children[1:]), meta.line)

    @v_args(meta=True)
    def values(self, meta: Any, children: list[Any]) -> Values:
        variables = tuple(child for child in children if isinstance(child, Var))
        rows = tuple(children[len(variables) :])
        if len(set(variables)) < len(variables) or any(len(row) != len(variables) for row in rows):
            raise at(meta, "VALUES needs distinct variables, and one value or UNDEF for each in every row.")
        return Values(variables, rows, meta.line)

    @v_args(meta=True)
    def alias(self, meta: Any, children: list[Any]) -> Binding:
        return Binding(children[0], children[1], meta.line)

    bind = alias

    @v_args(meta=True)
    def select(self, meta: Any, children: list[Any]) -> Select:
        items = [child for child in children if isinstance(child, Var | Binding)]
        return Select(items, any(isinstance(child, Token) for child in children), meta.line)

    def key(self, direction: Token | None, expression: Expression) -> tuple[Expression, bool]:
        return expression, direction is not None and direction.type == "DESC"

    def slice(self, *tokens: Token) -> tuple[int, int | None]:
        numbers = {}
        for word, number in zip(tokens[::2], tokens[1::2], strict=True):
            if not number.isdigit():
                raise at(number, f"{word.type} takes a whole number.")
            numbers[word.type] = min(int(number.lstrip("0")[:20] or 0), 2**60)
        return numbers.get("OFFSET", 0), numbers.get("LIMIT")

    def modifiers(self, group_by: Any, having: Any, order_by: Any, bounds: Any, values: Values | None) -> Modifiers:
        lists: list[Any] = [clause.children if clause else [] for clause in (group_by, having, order_by)]
        return Modifiers(lists[0], lists[1], lists[2], bounds[0], bounds[1], values or UNIT)

    def subquery(self, select: Select, where: Braces, modifiers: Modifiers) -> Node:
        return translate_select(select, where.node, modifiers, self.fresh)


def _merge_triples(elements: list[Any]) -> list[Any]:
    """A FILTER between triples does not end their basic graph pattern (§5.1.1)."""
    merged: list[Any] = []
    for element in elements:
        follows_triples = merged and isinstance(element, tuple) and isinstance(merged[-1], tuple)
        merged.append(merged.pop() + element if follows_triples else element)
    return merged
