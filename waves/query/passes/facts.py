"""Answers patterns on the knowledge base at compile time, so that a micro-batch joins one small table for them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from waves.digests import digest
from waves.query.algebra import Bgp, Empty, Field, Node, Path, Pattern, Table, Values, Var
from waves.query.declined import Declined
from waves.query.passes.context import Context
from waves.query.sparql import SparqlWriter
from waves.query.trees import join, properties_of, rewrite, variables_of
from waves.rdf.knowledge import Solutions
from waves.rdf.terms import Kind, column_value
from waves.timeline import Span

FACTS = "facts_"
"""Begins the name of a table that is named after its contents, so that a back end may keep it."""
VALID_FROM, VALID_UNTIL = "@from", "@until"


def look_up_facts(root: Node, context: Context) -> Node:
    def look_up(node: Any) -> Any:
        if isinstance(node, Values):
            return _table(node.variables, [(row, Span()) for row in node.rows], node.line, context)
        if isinstance(node, Bgp) and node.patterns:
            return join(*(_look_up(each, context) for each in connected(node.patterns)))
        return node

    return rewrite(root, look_up)


def _look_up(patterns: tuple[Pattern, ...], context: Context) -> Node:
    """Many rules ask the same, such as where each sensor is, and a fleet's answer takes seconds."""
    known, texts = context.environment.looked_up, _written(patterns)[0]
    if texts not in known:
        variables, own = _variables(patterns), replace(context, tables={})
        known[texts] = variables, _table(variables, solutions_of(patterns, own), patterns[0].line, own), own.tables
    variables, node, tables = known[texts]
    context.tables.update(tables)
    names = dict(zip(variables, _variables(patterns), strict=True))
    return rewrite(node, lambda part: names[part] if isinstance(part, Var) else part)


def _written(patterns: tuple[Pattern, ...]) -> tuple[tuple[str, ...], list[str]]:
    """In SPARQL, with their variables, which are numbered since the knowledge base has some of its own."""
    writer = SparqlWriter(Bgp(patterns))
    names = {variable: Var(f"v{position}") for position, variable in enumerate(_variables(patterns))}
    renamed = rewrite(patterns, lambda part: names.get(part) if isinstance(part, Var) else part)
    return tuple(map(writer.pattern, renamed)), [writer.term(each) for each in names.values()]


def solutions_of(patterns: tuple[Pattern, ...], context: Context) -> Solutions:
    """For plain patterns, or for one with a path."""
    knowledge, (texts, variables) = context.environment.knowledge, _written(patterns)
    if not isinstance(path := patterns[0].predicate, Path):
        return knowledge.match(texts, variables, properties_of(patterns))
    if path.operator == "!":
        raise Declined("a negated property set can give one solution several times.", patterns[0].line)
    return knowledge.follow(texts[0], variables, properties_of(patterns))


def _variables(patterns: tuple[Pattern, ...]) -> list[Var]:
    return variables_of(tuple(pattern.terms for pattern in patterns))


def connected(patterns: tuple[Pattern, ...]) -> list[tuple[Pattern, ...]]:
    """Patterns that share no variable would multiply into a large table. A path is followed on its own."""
    parts: list[tuple[Pattern, ...]] = []
    for pattern in (each for each in patterns if not isinstance(each.predicate, Path)):
        linked = [part for part in parts if set(_variables(part)) & set(_variables((pattern,)))]
        parts = [*(part for part in parts if part not in linked), (*sum(linked, ()), pattern)]
    return parts + [(each,) for each in patterns if isinstance(each.predicate, Path)]


def _table(variables: Sequence[Var], solutions: Solutions, line: int, context: Context) -> Node:
    rows = sorted(solutions, key=lambda row: (*map(str, row[0]), row[1].start))
    if not rows:
        return Empty()
    is_dated = {period for _, period in rows} != {Span()}
    arrays, fields = {VALID_FROM: pa.array([period.start for _, period in rows], pa.int64())}, []
    if is_dated:
        arrays[VALID_UNTIL] = pa.array([period.end for _, period in rows], pa.int64())
    for position, variable in enumerate(variables):
        if described := _column(variable, f"c{position}", [terms[position] for terms, _ in rows], line, context):
            fields.append(described[0])
            arrays[described[0].column] = described[1]
    # A table needs one column, even if the pattern has no variable.
    table = pa.table(arrays).drop_columns([VALID_FROM] if fields and not is_dated else [])
    name = FACTS + digest(table.schema, table.to_pydict())[:12]
    context.tables[name] = table
    return Table(name, tuple(fields), "for a period" if is_dated else "always")


def _column(variable: Var, name: str, terms: list[Any], line: int, context: Context) -> tuple[Field, pa.Array] | None:
    try:
        held = [None if term is None else column_value(term) for term in terms]
    except ValueError as error:
        raise Declined(f"?{variable.name} can be {error}, which no column holds exactly.", line) from None
    kinds = {each[1] for each in held if each}
    if len(kinds) > 1:
        found = " or ".join(sorted(kind.value for kind in kinds))
        raise Declined(f"?{variable.name} can be {found}, but a column has one type.", line)
    if not kinds:
        return None
    kind, values = kinds.pop(), [each and each[0] for each in held]
    # Joins and groups are much faster on short keys, and readings name their sensor without the site's prefix.
    prefixes = map(context.environment.knowledge.ids.prefix, ("sensor", "sector") if kind is Kind.IRI else ())
    prefix = next((each for each in prefixes if all(value is None or value.startswith(each) for value in values)), "")
    values = [value and value.removeprefix(prefix) for value in values] if prefix else values
    return Field(variable, name, kind, None in values, prefix), pa.array(values, kind.arrow)
