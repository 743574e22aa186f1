"""The W3C's SPARQL 1.1 manifests, through the `waves query` command: our parser, our algebra, and back to SPARQL."""

import math
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote, urlparse

import pyoxigraph as ox
import pytest
import rdflib
from rdflib.plugins.sparql.results.rdfresults import RDFResultParser

from tests.conftest import DATA
from waves.errors import InputError
from waves.query import parse_query
from waves.rdf.vocabulary import XSD

SUITE = DATA / "w3c-sparql" / "sparql11"
TESTS = """
    PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
    PREFIX qt: <http://www.w3.org/2001/sw/DataAccess/tests/test-query#>
    PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>
    SELECT ?test ?type ?query ?result (GROUP_CONCAT(DISTINCT STR(?data)) AS ?default)
           (GROUP_CONCAT(DISTINCT STR(?graph)) AS ?named) {
      [] mf:entries/rdf:rest*/rdf:first ?test .
      ?test a ?type ; mf:action ?action .
      OPTIONAL { ?test mf:result ?result }
      OPTIONAL { ?action qt:query ?text }
      OPTIONAL { ?action qt:data ?data }
      OPTIONAL { ?action qt:graphData ?graph }
      BIND (COALESCE(?text, ?action) AS ?query)
    } GROUP BY ?test ?type ?query ?result"""

OWL = "Needs OWL class expressions, which are beyond the reasoning offered."
EXCLUSIONS = {
    "functions/bnode01": "Oxigraph gives BNODE(label) one node for the whole query, not one for each solution.",
    **{f"entailment/simple{n}": OWL for n in range(1, 9)},
    **{f"entailment/parent{n}": OWL for n in range(3, 11)},
    **{f"entailment/paper-sparqldl-Q{n}": OWL for n in (2, 3)},
    **{f"entailment/rif0{n}": "Needs RIF rules." for n in (1, 3, 4, 6)},
    "entailment/paper-sparqldl-Q1": "Needs the OWL axiom that owl:Nothing is a subclass of every class.",
    **{f"entailment/sparqldl-{n}": "Needs the OWL axiom that owl:Thing is every range and domain." for n in (11, 12)},
    "entailment/rdf01": "Needs the RDF axiom that every predicate is an rdf:Property.",
}


def manifests():
    tests = {}
    for manifest in sorted(SUITE.glob("*/manifest.ttl")):
        store = ox.Store()
        store.load(path=manifest, base_iri=manifest.resolve().as_uri())
        for row in store.query(TESTS):
            tests[f"{manifest.parent.name}/{row['test'].value.rpartition('#')[2]}"] = row
    return dict(sorted(tests.items()))


CASES = manifests()


def path_of(iri):
    return Path(unquote(urlparse(iri).path))


def value_of(term):
    """Oxigraph writes a number in its canonical form, as the standard allows."""
    if isinstance(term, ox.Literal) and term.datatype in (XSD.integer, XSD.decimal, XSD.double, XSD.float):
        try:
            number = Decimal(term.value) if term.datatype in (XSD.integer, XSD.decimal) else float(term.value)
        except (ValueError, ArithmeticError):
            return term
        return ox.Literal(
            f"{number + 0:.9e}" if number and math.isfinite(number) else str(float(number)), datatype=term.datatype
        )
    if isinstance(term, ox.Literal) and term.datatype == XSD.boolean:
        return ox.Literal({"1": "true", "0": "false"}.get(term.value, term.value), datatype=XSD.boolean)
    return term


def canonical(quads):
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def as_graph(results, ordered):
    """Solutions as a graph, so that blank nodes are compared up to their labels."""
    if isinstance(results, ox.QueryBoolean):
        return bool(results)
    quads, names = [], sorted(variable.value for variable in results.variables)
    for place, row in enumerate(results):
        node = ox.BlankNode()
        quads.append(ox.Quad(node, ox.NamedNode("urn:place"), ox.Literal(place if ordered else 0)))
        quads += [ox.Quad(node, ox.NamedNode(f"urn:v:{name}"), value_of(row[name])) for name in names if row[name]]
    return names, canonical(quads)


def result_set(file):
    """The JSON form of solutions that are given in the tests' own RDF vocabulary."""
    graph = rdflib.Graph().parse(file, publicID=file.as_uri())
    return RDFResultParser().parse(graph).serialize(format="json")


def run_case(cli, case):
    file, kind = path_of(case["query"].value), case["type"].value
    if "Syntax" in kind:
        try:
            parse_query(file.read_text(encoding="utf-8"), file.as_uri())
        except InputError:
            assert "Negative" in kind
        else:
            assert "Positive" in kind
        return
    default, named = (case[name].value.split() if case[name] else [] for name in ("default", "named"))
    static = [*map(path_of, default), *(f"{iri}={path_of(iri)}" for iri in named)]
    printed = cli("query", file, *(word for each in static for word in ("--static", each))).out
    expected = path_of(case["result"].value)
    if expected.suffix == ".ttl" and "ResultSet" in expected.read_text(encoding="utf-8"):
        found = as_graph(ox.parse_query_results(printed, ox.QueryResultsFormat.JSON), False)
        wanted = as_graph(ox.parse_query_results(result_set(expected), ox.QueryResultsFormat.JSON), False)
    elif expected.suffix == ".ttl":
        graphs = ox.parse(printed, ox.RdfFormat.N_TRIPLES), ox.parse(path=expected, base_iri=expected.as_uri())
        found, wanted = (canonical(ox.Quad(s, p, value_of(o)) for s, p, o, _ in each) for each in graphs)
    else:
        ordered = parse_query(file.read_text(encoding="utf-8"), file.as_uri()).is_ordered
        found = as_graph(ox.parse_query_results(printed, ox.QueryResultsFormat.JSON), ordered)
        wanted = as_graph(ox.parse_query_results(path=expected), ordered)
    assert found == wanted


@pytest.mark.parametrize("name", CASES)
def test_manifest_entry(cli, request, name):
    if name in EXCLUSIONS:
        request.applymarker(pytest.mark.xfail(reason=EXCLUSIONS[name], strict=True, raises=AssertionError))
    run_case(cli, CASES[name])


def test_at_most_two_in_a_hundred_are_excluded_outside_entailment(outside_data):
    plain = [name for name in CASES if not name.startswith("entailment/")]
    assert len(plain) > 300
    assert set(EXCLUSIONS) <= set(CASES)
    assert sum(name in EXCLUSIONS for name in plain) <= 0.02 * len(plain)
