"""Calls each thing by the one name under which the knowledge base has it, whichever owl:sameAs the query uses."""

from typing import Any

from pyoxigraph import NamedNode

from waves.query.algebra import Node, Pattern, Service
from waves.query.passes.context import Context
from waves.query.trees import rewrite
from waves.rdf.vocabulary import OWL


def rename_aliases(root: Node, context: Context) -> Node:
    names = context.environment.knowledge.names

    def rename(part: Any) -> Any:
        if isinstance(part, Pattern) and part.predicate != OWL.sameAs:
            return rewrite(part, lambda term: rename(term) if isinstance(term, NamedNode) else term)
        return names.get(part, part) if isinstance(part, NamedNode) else part

    return rewrite(root, rename, spare=(Pattern, Service)) if names else root
