"""Says how a query will run: its plan and SQL, or why it takes the general path."""

from collections.abc import Iterator
from typing import Any

from pyoxigraph import NamedNode

from waves.query.algebra import (
    Bgp,
    Empty,
    Extend,
    Filter,
    Group,
    LeftJoin,
    Mark,
    Node,
    Project,
    Query,
    Scan,
    Table,
    Var,
    Window,
)
from waves.query.compile import Compiled
from waves.query.general.program import General
from waves.query.sparql import SparqlWriter
from waves.query.sql.dialects import DUCKDB, SPARK
from waves.query.syntax.extents import EVERY_EVENT
from waves.query.trees import parts_of, variables_of
from waves.rdf.vocabulary import PREFIXES
from waves.timeline import spell_duration


def explain(query: Query, program: Compiled | General) -> str:
    windows = [f"  {_describe(window, query.base)}" for window in query.windows]
    heading = [f"{query.form} as {query.operator}, on", *windows] if windows else [f"{query.form}, once"]
    if isinstance(program, General):
        path = ["Path: general (Oxigraph, one window at a time)", f"Why: {program.reason}"]
        return "\n".join([*path, "", *heading, "", "SPARQL:", program.evaluator.sparql])
    plan = _shortened("\n".join(_tree(program.root, SparqlWriter(program.root), program, 1)), query.base)
    sql = (f"\nSQL for {name}:\n{program.sql[dialect]}" for name, dialect in (("DuckDB", DUCKDB), ("Spark", SPARK)))
    return "\n".join(["Path: compiled (SQL on DuckDB and Spark)", "", *heading, "", "Plan:", plan, *sql])


def _describe(window: Window, base: str) -> str:
    def length(amount: int, measure: str) -> str:
        return spell_duration(amount) if measure == "time" else f"{amount} {measure}"

    held = "all events" if window.range == EVERY_EVENT else length(window.range, window.range_in)
    return _shortened(f"{NamedNode(window.stream)}: {held}, every {length(window.step, window.step_in)}", base)


def _tree(node: Node, writer: SparqlWriter, program: Compiled, depth: int) -> Iterator[str]:
    yield f"{'  ' * depth}{type(node).__name__ if node != Bgp() else 'Unit'} {_details(node, writer, program)}".rstrip()
    for part in parts_of(node):
        for child in part if isinstance(part, tuple) else (part,):
            if isinstance(child, Node):
                yield from _tree(child, writer, program, depth + 1)


def _details(node: Node, writer: SparqlWriter, program: Compiled) -> str:
    def names(item: Any) -> str:
        return " ".join(map(writer.term, variables_of(item)))

    def bound(variable: Var, expression: Any) -> str:
        return f"{writer.term(variable)} = {writer.expression(expression)}"

    match node:
        case Scan():
            return f"<{node.window}> {names(node)}"
        case Table():
            size = f", {len(program.facts[node.name])} rows" if node.name in program.facts else ""
            return f"{names(node)} ({node.name}{size})"
        case Filter() | LeftJoin():
            return "" if node.condition is None else writer.expression(node.condition)
        case Mark():
            return f"{writer.term(node.variable)} = EXISTS"
        case Extend():
            return bound(node.variable, node.expression)
        case Group():
            return ", ".join([f"by {names(node.keys) or 'window'}", *(bound(*each) for each in node.aggregates)])
        case Project():
            clauses = node.distinct and "distinct", node.order and f"by {names(node.order)}"
            cuts = node.offset and f"offset {node.offset}", node.limit is not None and f"limit {node.limit}"
            return ", ".join(str(each) for each in (names(node.variables), *clauses, *cuts) if each)
        case Empty():
            return "(nothing can match)"
    return ""


def _shortened(text: str, base: str) -> str:
    for name, iri in PREFIXES.items():
        text = text.replace(f"<{iri}", f"<{name}:")
    return text.replace(f"<{base}", "<")
