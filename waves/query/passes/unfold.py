"""Replaces patterns in a window by scans of the stream's table, through its mapping."""

from functools import reduce

from pyoxigraph import Literal

from waves.errors import InputError
from waves.query.algebra import Bgp, Empty, Join, Node, Pattern, Scan, Var, rewrite
from waves.query.passes.context import Context
from waves.rdf.mapping import Absent, Column, RowMapping, Template, TermMap, TripleMap
from waves.rdf.terms import Kind, Term

Match = tuple[Var | Term, TermMap]


def unfold_windows(root: Node, context: Context) -> Node:
    def unfold(node: Node) -> Node:
        if not isinstance(node, Bgp) or node.window is None:
            return node
        stream = context.streams[node.window]
        if stream.empty:
            return Empty()
        matches = [_matches(pattern, stream.mapping) for pattern in node.patterns]
        if not all(matches):
            return Empty()
        scans: list[Node] = [Scan(node.window, tuple(row), distinct=not _row_keys(row)) for row in _by_row(matches)]
        return reduce(Join, scans)

    return rewrite(root, unfold)


def _matches(pattern: Pattern, mapping: RowMapping) -> list[Match]:
    """Pair a pattern's terms with those of the one triple of the mapping that can match it."""
    paired = (
        list(zip(pattern.terms, triple, strict=True)) for triple in dict.fromkeys(mapping.triples) if _exists(triple)
    )
    candidates: list[list[Match]] = [pairs for pairs in paired if all(_can_match(*pair) for pair in pairs)]
    if len(candidates) > 1:
        cause = "this pattern matches several triples of each event. Name its property, and the class after `a`."
        raise InputError(cause, line=pattern.line)
    return candidates[0] if candidates else []


def _exists(triple: TripleMap) -> bool:
    """CONSTRUCT leaves out a triple with an unbound variable, or with a literal for a subject (§16.2)."""
    subject = triple[0]
    literal = isinstance(subject, Literal) or (isinstance(subject, Column) and subject.kind is not Kind.IRI)
    return not literal and Absent() not in triple


def _can_match(term: Var | Term, term_map: TermMap) -> bool:
    return isinstance(term, Var) or not isinstance(term_map, Term) or term == term_map


def _row_keys(matches: list[Match]) -> set[Match]:
    return {(term, term_map) for term, term_map in matches if isinstance(term_map, Template) and term_map.unique}


def _by_row(patterns: list[list[Match]]) -> list[list[Match]]:
    """Merge the patterns that share a node which only one row can give. That saves joining the table to itself."""
    rows: list[list[Match]] = []
    for matches in patterns:
        same = [row for row in rows if _row_keys(row) & _row_keys(matches)]
        rows = [row for row in rows if row not in same]
        rows.append(list(dict.fromkeys(match for row in [*same, matches] for match in row)))
    return rows
