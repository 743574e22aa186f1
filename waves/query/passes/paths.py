"""Lets a path of no length match the term that it starts from, as §18.4 has it. Oxigraph wants it in the graph."""

from typing import Any

from waves.query.algebra import UNIT, Bgp, Node, Path, Pattern, Project, Service, Union, Values, Var
from waves.query.passes.context import Context
from waves.query.trees import join, rewrite


def match_empty_paths(root: Node, _context: Context) -> Node:
    def split(node: Any) -> Any:
        if not isinstance(node, Bgp) or not (anchored := [each for each in node.patterns if _stays_put(each)]):
            return node
        return join(*map(_or_itself, anchored), Bgp(tuple(each for each in node.patterns if each not in anchored)))

    return rewrite(root, split, spare=Service)


def _stays_put(pattern: Pattern) -> bool:
    ends = [end for end in (pattern.subject, pattern.object) if not isinstance(end, Var)]
    return isinstance(pattern.predicate, Path) and pattern.predicate.operator in "*?" and len(set(ends)) == 1


def _or_itself(pattern: Pattern) -> Node:
    variables = tuple(end for end in (pattern.subject, pattern.object) if isinstance(end, Var))
    start = next(end for end in (pattern.subject, pattern.object) if not isinstance(end, Var))
    if not variables:
        return UNIT
    return Project(Union((Bgp((pattern,)), Values(variables, ((start,),), pattern.line))), variables, distinct=True)
