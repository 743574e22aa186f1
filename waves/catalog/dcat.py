"""The whole catalog as Turtle, for DCAT-AP 3."""

from collections.abc import Iterator
from typing import BinaryIO

from pyoxigraph import RdfFormat, Triple, serialize

from waves.catalog.global_graph import catalog_graph, collection_graph, similarity_graph, thesaurus_graph
from waves.catalog.graph import Describer
from waves.catalog.store import Catalog
from waves.rdf.vocabulary import PREFIXES

_AT_ONCE = 500
_PREFIXES = ("dcat", "dct", "foaf", "prov", "rdf", "rdfs", "skos", "spdx", "waves", "xsd")
_SHOWN = "(SELECT ?1 OR NOT personal FROM objects WHERE id = {})"


def write_dcat(catalog: Catalog, output: BinaryIO, personal: bool = True) -> None:
    """It is written as it is read. Give it a `still_copy`, so that a slow reader keeps no writer waiting."""
    serialize(
        _triples(catalog, personal), output, RdfFormat.TURTLE, prefixes={each: PREFIXES[each] for each in _PREFIXES}
    )


def _triples(catalog: Catalog, personal: bool) -> Iterator[Triple]:
    describer, after = Describer.of(catalog), 0
    names = describer.names
    yield from catalog_graph(catalog, names, describer.console)
    while some := catalog.objects(
        "WHERE id > ? AND (? OR NOT personal) ORDER BY id LIMIT ?", after, personal, _AT_ONCE
    ):
        for found in some:
            yield from describer.object(found)
        after = some[-1].id
    query = f"SELECT * FROM similarities WHERE {_SHOWN.format('one')} AND {_SHOWN.format('other')}"
    for link in catalog.db.execute(query, (personal,)):
        yield from similarity_graph(names, link)
    query = f"SELECT DISTINCT key, value FROM attributes WHERE {_SHOWN.format('object')} ORDER BY key, value"
    for key, value in catalog.db.execute(query, (personal,)):
        yield from collection_graph(names, key, value)
    yield from sorted(describer.shared, key=str)
    yield from thesaurus_graph(describer.thesaurus, names)
