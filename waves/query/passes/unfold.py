"""Replaces patterns in a window by scans of the stream's table, through its mapping and all that it entails."""

from dataclasses import dataclass
from typing import Any

from waves.query.algebra import Bgp, Empty, Node, Path, Pattern, Project, Scan, Union, Var
from waves.query.declined import Declined
from waves.query.entailed import Entry
from waves.query.passes.context import Context
from waves.query.trees import join, rewrite, variables_of
from waves.rdf.mapping import Template, TermMap
from waves.rdf.terms import Term

Match = tuple[Var | Term | None, TermMap]


@dataclass(frozen=True)
class _Row:
    matches: tuple[Match, ...]
    times: tuple[Var, ...]

    @property
    def keys(self) -> set[Match]:
        """The nodes that only one row can give."""
        return {(term, each) for term, each in self.matches if term and isinstance(each, Template) and each.unique}

    def scan(self, window: str) -> Scan:
        return Scan(window, self.matches, self.times, distinct=not self.keys)


def unfold_windows(root: Node, context: Context) -> Node:
    def unfold(node: Any) -> Any:
        return _unfold(node, node.window, context) if isinstance(node, Bgp) and node.window else node

    return rewrite(root, unfold)


def _unfold(node: Bgp, window: str, context: Context) -> Node:
    mapping = context.mapping(window)
    assert mapping
    if context.stream(window).empty:
        return Empty()
    if mapping.open:
        raise Declined(f"reasoning on this stream needs its triples: {mapping.open}.", node.patterns[0].line)
    rows, unions = [], []
    for pattern in node.patterns:
        if isinstance(pattern.predicate, Path):
            raise Declined("a property path runs through a window.", pattern.line)
        ways = [_row(pattern, entry) for entry in mapping.matching(pattern)]
        if not ways:
            return Empty()
        if len(ways) == 1:
            rows.append(ways[0])
        elif pattern.time:
            raise Declined("timestamp() asks about a pattern that matches several triples of an event.", pattern.line)
        else:
            either = Union(tuple(way.scan(window) for way in ways))
            unions.append(Project(either, tuple(variables_of(pattern)), distinct=True))
    return join(*(row.scan(window) for row in _merged(rows)), *unions)


def _row(pattern: Pattern, entry: Entry) -> _Row:
    terms: tuple[Any, ...] = pattern.terms
    matches = (*zip(terms, entry.triple, strict=True), *((None, guard) for guard in entry.guards))
    return _Row(matches, (pattern.time,) if pattern.time else ())


def _merged(patterns: list[_Row]) -> list[_Row]:
    """Merge the patterns that share a node which only one row can give. That saves joining the table to itself."""
    rows: list[_Row] = []
    for pattern in patterns:
        same = [*(row for row in rows if row.keys & pattern.keys), pattern]
        matches = tuple(dict.fromkeys(match for row in same for match in row.matches))
        rows = [*(row for row in rows if row not in same), _Row(matches, sum((row.times for row in same), ()))]
    return rows
