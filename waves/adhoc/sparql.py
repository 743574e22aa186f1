"""Users' own queries, on the triplestore and the observations together."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyoxigraph import QueryResultsFormat, QueryTriples, RdfFormat, Triple, serialize

from waves.adhoc.observations import ask_observations, may_name_observations
from waves.errors import InputError
from waves.files import read_text
from waves.lineage import catalogued
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import PREFIXES
from waves.serving.catalog_graphs import load_catalog, or_without_catalog
from waves.serving.privacy import without_customers
from waves.serving.publish import published_store
from waves.serving.queries import Answer, Dataset, check_query, dataset_of
from waves.serving.store import TripleStore
from waves.site import Site


def ask_store(site: Site, query: str) -> str | dict[str, Any]:
    """Run a query, or the one in a file. Return Turtle for a graph, and otherwise SPARQL JSON results."""
    file = query if os.path.isfile(query) else None  # noqa: PTH113 (Path.is_file fails on a long query)
    if file is None and re.fullmatch(r"\S+\.\w+", query):
        raise InputError("no such file.", query)
    text = read_text(Path(file)) if file else query
    with ExitStack() as held:
        # The lake comes before the store in the order of locks, and cataloguing may take it.
        with or_without_catalog():
            held.enter_context(catalogued(site))
        store = held.enter_context(published_store(site))
        with or_without_catalog():
            load_catalog(site, store)
        try:
            return _printed(query_site(site, store, text))
        except InputError as error:
            raise error.within(file or "the query") from None


def query_site(
    site: Site, store: TripleStore, sparql: str, dataset: Dataset | None = None, customers: bool = True
) -> Answer:
    """Observations are in no named graph, so a query that chooses its dataset has none."""
    ids, graphs = Identifiers(site.name), dataset
    check_query(sparql, ids.base)
    if not customers:
        graphs = without_customers(store, ids, dataset or dataset_of(sparql, ids.base))
    if dataset is None and may_name_observations(sparql):
        answer = ask_observations(site, store, sparql, graphs, customers)
        if answer is not None:
            return answer
    return store.query(sparql, ids.base, graphs)


def _printed(answer: Answer) -> str | dict[str, Any]:
    if isinstance(answer, QueryTriples):
        return turtle(answer)
    return dict(json.loads(answer.serialize(format=QueryResultsFormat.JSON) or b""))


def turtle(triples: Iterable[Triple]) -> str:
    return (serialize(triples, format=RdfFormat.TURTLE, prefixes=PREFIXES) or b"").decode()
