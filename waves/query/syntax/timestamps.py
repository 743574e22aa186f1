"""Rewrites `timestamp(?v)` as the latest of the times of the triples that bound ?v."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import Call, Graph, Node, Path, Pattern, Project, Service, Var
from waves.query.syntax.functions import TRIPLE_TIMESTAMP
from waves.query.trees import rewrite, walk

_OWN_SCOPE = (Project, Service)


def stamp(node: Node, fresh: Callable[[], Var]) -> Node:
    """Within one SELECT. `timestamp(?v, <stream>)` leaves the stream's name in the call, for `only_from` to act on."""
    calls = [call for call in walk(node, Call) if call.function in ("TIMESTAMP", TRIPLE_TIMESTAMP)]
    if not calls:
        return node
    times: dict[Call, list[Var]] = {call: [] for call in calls}

    def time_pattern(part: Any) -> Any:
        if not isinstance(part, Pattern) or not (askers := [call for call in times if _asks_for(call, part)]):
            return part
        time = fresh()
        for call in askers:
            times[call].append(time)
        return replace(part, time=time)

    def answer(part: Any) -> Any:
        if not isinstance(part, Call) or part not in times:
            return part
        if not times[part]:
            remedy = "Take it in the SELECT that has the triple pattern, and pass it on."
            raise InputError(f"timestamp() finds no triple pattern here with its arguments. {remedy}", line=part.line)
        if part.function == TRIPLE_TIMESTAMP:
            return Call("MILLISECONDS", (Call("LATEST", tuple(times[part]), part.line),), part.line)
        return Call("LATEST", (*times[part], *part.arguments[1:]), part.line)

    return rewrite(rewrite(node, time_pattern, _OWN_SCOPE), answer, _OWN_SCOPE)


def only_from(root: Node, streams: dict[NamedNode, str], default: set[str]) -> Node:
    """Keep the times that come from the stream which a call names. `streams` gives each named window's."""
    sources = {pattern.time: default for pattern in walk(root, Pattern)}
    for graph in walk(root, Graph):
        stream = streams.get(graph.name) if isinstance(graph.name, NamedNode) else None
        sources |= {pattern.time: {stream} if stream else set() for pattern in walk(graph, Pattern)}

    def choose(part: Any) -> Any:
        if not isinstance(part, Call) or part.function != "LATEST":
            return part
        wanted = {each.value for each in part.arguments if isinstance(each, NamedNode)}
        times = [each for each in part.arguments if isinstance(each, Var) and sources.get(each)]
        times = [each for each in times if not wanted or wanted & sources[each]]
        if not times:
            cause = f"timestamp() needs a triple pattern in a window{' on that stream' if wanted else ''}."
            raise InputError(cause, line=part.line)
        return replace(part, arguments=tuple(times))

    return rewrite(root, choose)


def _asks_for(call: Call, pattern: Pattern) -> bool:
    if isinstance(pattern.predicate, Path):
        return False
    return call.arguments == pattern.terms if call.function == TRIPLE_TIMESTAMP else call.arguments[0] in pattern.terms
