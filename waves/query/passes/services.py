"""Replaces each SERVICE by the endpoint's answer, so that neither path ever opens a connection."""

import logging
from typing import Any

from pyoxigraph import BlankNode, NamedNode

from waves.digests import digest
from waves.errors import InputError
from waves.query.algebra import UNIT, Node, Project, Service, Values
from waves.query.endpoints import EndpointError
from waves.query.passes.context import Context
from waves.query.sparql import SparqlWriter
from waves.query.trees import in_scope, rewrite, walk

log = logging.getLogger(__name__)


def call_services(root: Node, context: Context) -> Node:
    endpoints = context.environment.endpoints
    for service in walk(root, Service):
        endpoints.require(service.endpoint.value, service.line)
    for service in walk(root, Service):
        if any(walk(service.child, Service)):
            raise InputError("a SERVICE cannot hold another. Write them side by side.", line=service.line)

    def call(node: Any) -> Any:
        if not isinstance(node, Service):
            return node
        variables = tuple(variable for variable in in_scope(node) if not variable.hidden)
        sparql = SparqlWriter(node).select(Project(node.child, variables))
        try:
            solutions = endpoints.select(node.endpoint.value, sparql)
        except EndpointError as error:
            if not node.silent:
                raise
            log.warning("Going on without a SILENT service, since %s", error)
            return UNIT

        def named(term: Any) -> Any:
            return NamedNode(f"urn:waves:blank:{digest(sparql, term)}") if isinstance(term, BlankNode) else term

        rows = tuple(tuple(named(solution.get(each.name)) for each in variables) for solution in solutions)
        return Values(variables, rows, node.line)

    return rewrite(root, call)
