"""`/sparql` on observations, against Oxigraph holding every triple."""

import json
from contextlib import closing

import pyarrow as pa
import pytest
from pyoxigraph import QueryResultsFormat, QueryTriples, RdfFormat, Store

from tests.consoles import open_console
from tests.sites import WORKS, deliver, make_site, readings, run, works_readings
from waves import load_site
from waves.adhoc.observations import evaluate
from waves.adhoc.sparql import query_site
from waves.errors import InputError
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import observation_mapping
from waves.rdf.vocabulary import PREFIXES
from waves.results import Alert
from waves.serving.embedded import EmbeddedStore
from waves.serving.live import record_live
from waves.serving.store import store_folder

IDS = Identifiers("Town")
SITE = WORKS.replace(
    "[sectors]", 'H1 = { measures = "flow", unit = "m3/h", customer = true, sector = "North" }\n[sectors]'
)
READ = "?o sosa:madeBySensor ?s ; sosa:resultTime ?t ; sosa:hasSimpleResult ?v ."
NOON, ONE = (f'"2024-01-02T{hour}:00:00+01:00"^^xsd:dateTime' for hour in (12, 13))
HOUR = f"FILTER (?t >= {NOON} && {ONE} > ?t)"

QUERIES = {
    "all of history": f"SELECT ?s (COUNT(*) AS ?n) (MAX(?v) AS ?top) {{ {READ} }} GROUP BY ?s",
    "a slice": f"SELECT ?o ?v {{ {READ} }} ORDER BY DESC(?v) ?o LIMIT 3",
    "a path into the store": f'SELECT ?t {{ ?o sosa:madeBySensor/rdfs:label "P1" ; sosa:resultTime ?t {HOUR} }}',
    "a day's summary": f"""SELECT ?s (COUNT(*) AS ?n) {{ {READ} ?s waves:feeds ?sector .
        [] waves:sector ?sector ; waves:day "2024-01-02"^^xsd:date ; waves:meanInflow ?mean
        FILTER (?v > ?mean) }} GROUP BY ?s""",
    "a property of both": f"SELECT * {{ {READ} ?o sosa:hasResult/qudt:unit ?unit . ?s qudt:unit ?unit {HOUR} }}",
    "one name for two things": f"SELECT ?o {{ {{ {READ} {HOUR} }} UNION {{ ?o a waves:Sector }} }}",
    "optional": f"SELECT * {{ {READ} OPTIONAL {{ ?o waves:intervalStart ?since }} {HOUR} }}",
    "silent sensors": f"SELECT ?s {{ ?s a sosa:Sensor FILTER NOT EXISTS {{ {READ} FILTER (?v > 10) {HOUR} }} }}",
    "a bound on one of two": f"""SELECT ?t (COUNT(*) AS ?n) {{ ?o sosa:madeBySensor <sensor/F2> ; sosa:resultTime ?t ;
        sosa:hasSimpleResult ?v {HOUR} [] sosa:madeBySensor <sensor/F1> ; sosa:hasSimpleResult ?w
        FILTER (?w > 3 * ?v) }} GROUP BY ?t""",
    "a bound outside a slice": f"SELECT * {{ {{ SELECT ?o ?t {{ {READ} }} ORDER BY ?t ?o LIMIT 5 }} {HOUR} }}",
    "a bound with or": f"SELECT (COUNT(*) AS ?n) {{ {READ} FILTER (?t = {NOON} || ?v > 90) }}",
    "an inclusive bound": f'SELECT ?o {{ {READ} FILTER (?t <= {ONE} && ?t >= {ONE} - "PT20M"^^xsd:dayTimeDuration) }}',
    "the last day": f'SELECT (COUNT(*) AS ?n) {{ {READ} FILTER (?t > NOW() - "P1D"^^xsd:dayTimeDuration) }}',
    "some sensors": f"SELECT (COUNT(*) AS ?n) {{ {READ} FILTER (?s IN (<sensor/F1>, <sensor/T1>)) }}",
    "no such sensor": "SELECT ?o { ?o sosa:madeBySensor <sensor/none> }",
    "a regular expression": f'SELECT ?s ?v {{ {READ} ?s rdfs:label ?name FILTER REGEX(?name, "^[FP].$") {HOUR} }}',
    "any property": f"SELECT ?o ?p {{ ?o sosa:resultTime ?t ; ?p [] {HOUR} }}",
    "one observation": "SELECT ?p { <observation/E-EVENT> ?p ?x }",
    "a listed observation": f"SELECT ?v {{ VALUES ?o {{ <observation/E-EVENT> <sensor/F1> }} {READ} }}",
    "an observation by a filter": f"SELECT ?v {{ {READ} FILTER (?o = <observation/E-EVENT>) }}",
    "all about a listed observation": "SELECT ?p ?x { VALUES ?o { <observation/E-EVENT> } ?o ?p ?x }",
    "listed times": f"SELECT ?v {{ {READ} VALUES ?t {{ '2024-01-02T11:00:00Z'^^xsd:dateTime }} }}",
    "either property": f"SELECT ?x {{ ?o sosa:resultTime ?t ; sosa:madeBySensor|sosa:hasResult ?x {HOUR} }}",
    "a named graph": f"SELECT DISTINCT ?g {{ {READ} GRAPH ?g {{ ?s a sosa:Sensor }} }}",
    "ask": f"ASK {{ {READ} FILTER (?v > 90) }}",
    "ask in vain": f"ASK {{ {READ} FILTER (?v > 1e9) }}",
    "construct": f"CONSTRUCT {{ ?s sosa:madeObservation ?o }} {{ {READ} {HOUR} }}",
    "the ontology": "SELECT ?p { ?p rdfs:domain sosa:Observation }",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("observed"), SITE + '[triplestore]\npublic_timeout = "2min"')
    deliver(folder, works_readings("2024-01-01", "2024-01-03").assign(H1=0.25))
    run(folder, "2024-01-03")
    return folder


@pytest.fixture(scope="module")
def stores(folder):
    rows = pa.Table.from_pandas(readings(folder, "2024-01-01", "2024-01-03"))
    with closing(EmbeddedStore(store_folder(load_site(folder)), read_only=True)) as store:
        oracle = Store()
        oracle.load("".join(observation_mapping(IDS).graphs(rows).to_pylist()), RdfFormat.N_TRIPLES)
        for graph in store.versions():
            oracle.load(store.dump(graph, RdfFormat.N_TRIPLES), RdfFormat.N_TRIPLES, to_graph=graph)
        oracle.update("INSERT { ?s ?p ?o } WHERE { GRAPH ?g { ?s ?p ?o } }")
        yield store, oracle, rows["event"][100].as_py()


def plain(answer):
    if isinstance(answer, QueryTriples):
        return sorted(map(str, answer))
    found = json.loads(answer.serialize(format=QueryResultsFormat.JSON))
    return found.get("boolean") if "boolean" in found else sorted(map(_row, found["results"]["bindings"]))


def _row(row):
    is_number = {name: term.get("datatype", "").endswith("double") for name, term in row.items()}
    return sorted(
        (name, f"{float(term['value']):.9g}" if is_number[name] else term["value"]) for name, term in row.items()
    )


@pytest.mark.parametrize("name", QUERIES)
def test_the_answer_is_that_of_a_store_with_every_reading(folder, stores, name):
    store, oracle, event = stores
    query = QUERIES[name].replace("EVENT", str(event))
    expected = plain(oracle.query(query, base_iri=IDS.base, prefixes=PREFIXES))
    assert expected or name in ("no such sensor", "ask in vain", "a bound outside a slice")
    assert plain(query_site(load_site(folder), store, query)) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        "?o (sosa:madeBySensor|waves:feeds)+ ?x",
        "FILTER EXISTS { GRAPH ?g { ?z rdfs:label 'F1' FILTER (?z = ?s) } }",
    ],
)
def test_what_cannot_be_split_between_the_lake_and_the_store_is_refused(folder, stores, pattern):
    with pytest.raises(InputError, match="observations and the triplestore"):
        query_site(load_site(folder), stores[0], f"SELECT * {{ {READ} {pattern} {HOUR} }}")


def test_a_meter_that_is_a_customer_s_for_a_time_is_hidden_for_all_time(stores, tmp_path):
    meter = '{ measures = "flow", unit = "m3/h", customer = true, sector = "North" }'
    before = meter.replace("customer = true", "until = 2024-01-03")
    make_site(tmp_path, SITE.replace(meter, f"[{before}, {meter.replace('{', '{ from = 2024-01-03,')}]"))
    deliver(tmp_path, works_readings("2024-01-01", "2024-01-02").assign(H1=0.25))
    run(tmp_path, "2024-01-02")
    query = f"ASK {{ {READ} FILTER (?v = 0.25) }}"
    assert [bool(query_site(load_site(tmp_path), stores[0], query, customers=may)) for may in (1, 0)] == [True, False]


def test_a_query_that_does_not_compile_reads_only_what_it_bounds(folder, stores, monkeypatch):
    monkeypatch.setattr(evaluate, "_MOST_ROWS", 20)
    query = f'SELECT ?v {{ {READ} FILTER REGEX(STR(?s), "F") {HOUR} }}'
    with pytest.raises(InputError, match=r"does not compile .* and reaches \d+\. Shorten its period"):
        query_site(load_site(folder), stores[0], query)
    narrowed = query.replace("FILTER REGEX", "?s waves:feeds [] FILTER REGEX")
    assert len(list(query_site(load_site(folder), stores[0], narrowed))) == 6


def test_customers_need_their_right_and_a_vast_query_its_bounds(folder):
    site = load_site(folder)
    start = site.calendar.span(site.calendar.day_of(1_704_400_000_000_000)).start
    alerts = [
        Alert("customers", "customer_leak", "North", "customer/7", start, start + 1, None, 0.2, 1.0, 0.9),
        Alert("losses", "burst", "North", None, start, start + 1, None, 9.0, 1.0, 0.9),
    ]
    record_live(site, "losses", 1, alerts, start + 2)
    personal = [
        "SELECT ?s { ?s ?p <sensor/customer/7> }",
        "SELECT ?o { <sensor/customer/7> ?p ?o }",
        "SELECT ?s FROM <graph/customers/alerts> { ?s a waves:Alert }",
        "SELECT ?g { GRAPH ?g { [] a waves:CustomerMeter } }",
        "SELECT ?o { ?o sosa:hasSimpleResult ?v FILTER (?v = 0.25) }",
    ]
    with open_console(folder) as console:
        viewer, billing = console.signed_in("admin"), console.signed_in("viewer", customers=True)

        def rows(client, query, **more):
            answer = client.get("/sparql", params={"query": query, **more})
            assert answer.status_code == 200, answer.text
            return len(answer.json()["results"]["bindings"])

        assert [(rows(viewer, query), rows(billing, query) > 0) for query in personal] == [(0, True)] * len(personal)
        assert rows(viewer, "SELECT * { ?s ?p ?o }", **{"default-graph-uri": f"{IDS.base}graph/customers/alerts"}) == 0
        assert rows(viewer, "SELECT * { ?s waves:lossFlow ?flow }") == 1
        assert rows(viewer, f"SELECT * {{ {READ} {HOUR} }}") == 18

        refusal = viewer.get("/sparql", params={"query": f'SELECT * {{ {READ}\nFILTER REGEX(STR(?s), "F") }}'})
        assert refusal.status_code == 400
        assert all(part in refusal.text for part in ("line 2", "does not compile", "REGEX", "bound its time"))


def test_a_meter_leaves_the_public_graphs_once_it_is_declared_a_customers(tmp_path):
    with open_console(make_site(tmp_path, SITE.replace("customer = true, ", ""))) as console:

        def is_named():
            site, store = console.served.site, console.served.store
            return bool(query_site(site, store, 'ASK { [] rdfs:label "H1" }', customers=False))

        assert is_named()
        make_site(tmp_path, SITE)
        console.look()
        assert not is_named()
