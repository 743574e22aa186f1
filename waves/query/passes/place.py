"""Says of each triple pattern whether it matches in a window, and in which, or in the knowledge base."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from pyoxigraph import NamedNode

from waves.query.algebra import Bgp, Graph, Node, Pattern
from waves.query.declined import Declined
from waves.query.passes.context import Context
from waves.query.passes.facts import solutions_of
from waves.query.trees import join, rewrite


def place_patterns(root: Node, context: Context) -> Node:
    def is_unplaced(node: Any) -> bool:
        return isinstance(node, Bgp) and bool(node.patterns) and node.window is None

    def enter(node: Any) -> Any:
        if not isinstance(node, Graph):
            return node
        if not isinstance(node.name, NamedNode) or node.name.value not in context.windows:
            raise Declined("GRAPH ranges over named graphs, which no table holds.", node.line)
        window = node.name.value
        return rewrite(node.child, lambda part: replace(part, window=window) if is_unplaced(part) else part)

    def share_out(node: Any) -> Any:
        if not is_unplaced(node):
            return node
        homes = {pattern: _home(pattern, context) for pattern in node.patterns}
        together = groupby(sorted(homes, key=lambda pattern: homes[pattern] or ""), homes.get)
        return join(*(Bgp(tuple(patterns), window) for window, patterns in together))

    root = rewrite(root, enter)
    return root if all(window.named for window in context.windows.values()) else rewrite(root, share_out)


def _home(pattern: Pattern, context: Context) -> str | None:
    """C-SPARQL merges its windows with the static data. Most patterns can still match in only one of them."""
    unnamed = (name for name, window in context.windows.items() if not window.named)
    windows = [
        name
        for name in unnamed
        if (mapping := context.mapping(name)) is None or mapping.open or mapping.matching(pattern)
    ]
    if len(windows) > 1 or (windows and any(solutions_of((pattern,), context))):
        cause = "this pattern can match in several parts of the default graph. Put it in a named WINDOW."
        raise Declined(cause, pattern.line)
    return next(iter(windows), None)
