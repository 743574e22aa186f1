"""Answers patterns on the knowledge base at compile time, so that a micro-batch joins one small table for them."""

import pyarrow as pa

from waves.errors import InputError
from waves.query.algebra import Bgp, Empty, Facts, Node, Var, rewrite, variables_of
from waves.query.passes.context import Context
from waves.rdf.terms import from_term
from waves.timeline import Span

VALID_FROM, VALID_UNTIL = "@from", "@until"


def look_up_facts(root: Node, context: Context) -> Node:
    def look_up(node: Node) -> Node:
        return _facts(node, context) if isinstance(node, Bgp) and node.patterns else node

    return rewrite(root, look_up)


def _facts(node: Bgp, context: Context) -> Node:
    names = {variable: f"?v{position}" for position, variable in enumerate(variables_of(node.patterns))}
    patterns = [" ".join(names[t] if isinstance(t, Var) else str(t) for t in each.terms) for each in node.patterns]
    solutions = list(context.knowledge.match(patterns, list(names.values())))
    if not solutions:
        return Empty()

    periods = [period for _, period in solutions]
    arrays = {VALID_FROM: [period.start for period in periods], VALID_UNTIL: [period.end for period in periods]}
    columns = []
    for position, variable in enumerate(names):
        values, kinds = zip(*(from_term(terms[position]) for terms, _ in solutions), strict=True)
        if len(set(kinds)) > 1:
            found = " and ".join(sorted({kind.value for kind in kinds}))
            cause = f"?{variable.name} can be {found}. Name the property, so that it has one type."
            raise InputError(cause, line=node.patterns[0].line)
        arrays[variable.name] = pa.array(values, kinds[0].arrow)
        columns.append((variable, kinds[0]))
    table = f"facts_{len(context.tables)}"
    context.tables[table] = pa.table(arrays)
    return Facts(table, tuple(columns), dated=any(period != Span() for period in periods))
