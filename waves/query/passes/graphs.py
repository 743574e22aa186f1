"""Evaluates `GRAPH ?g` in each graph in turn, as §18.6 has it. Oxigraph lets subqueries and MINUS see ?g."""

from typing import Any

from pyoxigraph import NamedNode

from waves.query.algebra import Graph, Group, Minus, Node, Project, Values, Var
from waves.query.passes.context import Context
from waves.query.syntax.limits import check_size
from waves.query.trees import in_each_graph, rewrite, walk


def spell_out_graphs(root: Node, context: Context) -> Node:
    names = [*context.environment.graphs, *(NamedNode(name) for name, each in context.windows.items() if each.named)]

    def spell_out(node: Any) -> Any:
        if not isinstance(node, Graph) or not isinstance(node.name, Var):
            return node
        if not any(any(walk(node.child, kind)) for kind in (Project, Group, Minus, Values)):
            return node
        check_size(spelt := in_each_graph(node, node.name, names))
        return spelt

    return rewrite(root, spell_out)
