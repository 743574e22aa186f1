"""What lies between and above objects, as RDF: the catalog itself, the thesaurus, collections and similarity links."""

import sqlite3
from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from waves.catalog.graph import Names, facts, time_of
from waves.catalog.index import Thesaurus
from waves.catalog.store import Catalog
from waves.rdf.identifiers import slug
from waves.rdf.vocabulary import DCAT, DCT, FOAF, PROV, RDF, RDFS, SKOS, WAVES

_LANGUAGES = {"en": "ENG", "fr": "FRA"}


def catalog_graph(catalog: Catalog, names: Names, console: str) -> Iterator[Triple]:
    """DCAT-AP asks for a publisher. All that is known of it is that it runs the site, so it bears the site's name."""
    site, home = catalog.site, NamedNode(f"{console}/lake")
    language = NamedNode(
        f"http://publications.europa.eu/resource/authority/language/{_LANGUAGES[site.settings.language]}"
    )
    first = catalog.db.execute("SELECT at FROM events ORDER BY id LIMIT 1").fetchone()
    last = catalog.db.execute("SELECT max(at) FROM events WHERE action IN ('create', 'update', 'purge')").fetchone()
    yield from facts(
        names.catalog,
        (RDF.type, DCAT.Catalog),
        (DCT.title, site.name),
        (DCT.description, f"The lake of {site.name}: exports, rules, settings, results and documents."),
        (DCT.publisher, names.publisher),
        (DCT.language, language),
        (DCT.issued, time_of(first and first[0])),
        (DCT.modified, time_of(last[0])),
        (DCAT.themeTaxonomy, names.thesaurus),
        (FOAF.homepage, home),
    )
    yield from facts(names.publisher, (RDF.type, FOAF.Agent), (FOAF.name, site.name))
    yield Triple(language, RDF.type, DCT.LinguisticSystem)
    yield Triple(home, RDF.type, FOAF.Document)


def thesaurus_graph(thesaurus: Thesaurus, names: Names) -> Iterator[Triple]:
    yield from facts(names.thesaurus, (RDF.type, SKOS.ConceptScheme), (DCT.title, "Thesaurus"))
    for concept in thesaurus.concepts.values():
        preferred = [Literal(label, language=language or None) for language, label in concept.preferred.items()]
        yield from facts(
            names.concept(concept),
            (RDF.type, SKOS.Concept),
            (SKOS.inScheme, names.thesaurus),
            *((SKOS.prefLabel, label) for label in preferred or [Literal(concept.tag)]),
            *((SKOS.altLabel, label) for label in concept.labels if label not in concept.preferred.values()),
            *((SKOS.broader, names.concept(thesaurus.concepts[tag])) for tag in concept.broader),
            *((FOAF.focus, NamedNode(iri)) for iri in concept.classes),
        )


def collection_graph(names: Names, key: str, value: str) -> Iterator[Triple]:
    """A tag's collection is also a concept, for the tags that the thesaurus lacks."""
    iri = names.collection(key, value)
    yield from facts(iri, (RDF.type, WAVES.Collection), (WAVES.groupedBy, key), (RDFS.label, value))
    if key == "tag":
        yield from facts(iri, (RDF.type, SKOS.Concept), (SKOS.prefLabel, value))


def similarity_graph(names: Names, link: sqlite3.Row) -> Iterator[Triple]:
    return facts(
        names.object(link["one"], f"#like-{link['other']}-{slug(link['measure'])}"),
        (RDF.type, WAVES.Similarity),
        (WAVES.between, names.object(link["one"])),
        (WAVES.between, names.object(link["other"])),
        (WAVES.similarityOf, link["measure"]),
        (RDF.value, Literal(float(link["value"]))),
        (PROV.generatedAtTime, time_of(link["measured_at"])),
    )
