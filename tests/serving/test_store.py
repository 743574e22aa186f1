"""What a triplestore promises, in each of its homes."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest
from pyoxigraph import BlankNode, Literal, Triple

from tests.sites import alerts, deliver, make_site, run, town_flows
from tests.stores import HOMES, housed
from waves.adhoc.sparql import ask_store
from waves.errors import InputError
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES, XSD
from waves.results import Alert
from waves.serving import embedded
from waves.serving.live import record_live
from waves.serving.queries import Dataset
from waves.serving.store import open_store
from waves.site import load_site
from waves.timeline import HOUR

IDS = Identifiers("Town")
ONE, TWO = IDS.node("graph", "one"), IDS.node("graph", "day", "Île 1/2&+")
THING = IDS.node("sector", "Lone")
ANOTHERS = "https://waves.example/site/Town2/graph/alerts"


@pytest.fixture(scope="module", params=HOMES)
def home(request):
    return request.param


@pytest.fixture(scope="module")
def site(home, request, tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp(home))
    with housed(folder, home, request):
        yield load_site(folder)


@pytest.fixture
def store(site):
    with open_store(site) as store:
        store.put(ONE, notes("one"), "1")
        store.put(TWO, notes("two"), "2")
        yield store


def notes(*values):
    return [Triple(THING, WAVES.note, Literal(value) if isinstance(value, str) else value) for value in values]


def values(store, query, dataset=None):
    return sorted(row[0].value for row in store.query(query, IDS.base, dataset))


def test_a_graph_is_replaced_with_its_version_and_dropped(store):
    store.put(ONE, notes("new", "newer"), 'a "version"')
    assert (store.versions()[ONE], store.versions()[TWO]) == ('a "version"', "2")
    assert values(store, "SELECT ?note { <sector/Lone> waves:note ?note }") == ["new", "newer", "two"]
    store.put(ONE, [], "3")
    for _ in range(2):
        store.drop(TWO)
    assert store.versions()[ONE] == "3"
    assert TWO not in store.versions()
    assert values(store, "SELECT ?note { ?s waves:note ?note }") == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT ?n { ?s waves:note ?n }", ["one", "two"]),
        ("SELECT ?n { GRAPH ?g { ?s waves:note ?n } }", ["one", "two"]),
        ("SELECT ?n FROM <graph/one> { ?s waves:note ?n }", ["one"]),
        ("PREFIX g: <graph/> # FROM g:none\nselect ?n from g:one{ ?s waves:note ?n }", ["one"]),
        ("BASE <graph/> SELECT ?n FROM <one> FROM <one> FROM <none> { ?s waves:note ?n }", ["one"]),
        ("SELECT ?n FROM <graph/one> { GRAPH ?g { ?s waves:note ?n } }", []),
        ("SELECT ?n FROM NAMED <graph/one> { ?s waves:note ?n }", []),
        ("SELECT ?n FROM NAMED <graph/one> { GRAPH ?g { ?s waves:note ?n } }", ["one"]),
        ("SELECT ?from { ?s waves:note ?from FILTER (?from != 'FROM <graph/one>') }", ["one", "two"]),
        ("PREFIX service: <sector/> SELECT ?service { service:Lone waves:note ?service } # SERVICE", ["one", "two"]),
        ("PREFIX waves: <urn:other:> SELECT ?n { ?s waves:note ?n }", []),
        ("SELECT (IRI('x') AS ?iri) {}", [f"{IDS.base}x"]),
        (r"SELECT ('a\u0027\u005Cu0027\\u0027' AS ?text) {}", [r"a'\u0027\u0027"]),
        ("SELECT (1.5e0 * 2 AS ?n) {}", ["3"]),
        ("SELECT (AVG(?x) AS ?n) { VALUES ?x { 1 3 } }", ["2"]),
        ("SELECT ?s { ?s a waves:Alert FILTER STRENDS(STR(?s), '/X') }", []),
        (f"SELECT ?s FROM <{ANOTHERS}> {{ ?s ?p ?o }}", []),
        (f"SELECT ?s FROM NAMED <{ANOTHERS}> {{ GRAPH ?g {{ ?s ?p ?o }} }}", []),
        (f"SELECT ?s {{ GRAPH <{ANOTHERS}> {{ ?s ?p ?o }} }}", []),
        ("SELECT ?s FROM <urn:x-arq:UnionGraph> FROM <urn:x-arq:DefaultGraph> { ?s ?p ?o }", []),
    ],
)
def test_queries(store, query, expected):
    assert values(store, query) == expected


def test_a_dataset_given_apart_overrides_that_of_the_query(store):
    query = "SELECT ?n FROM <graph/one> { ?s waves:note|a ?n }"
    assert values(store, query, Dataset((TWO.value, ANOTHERS), ())) == ["two"]


def test_each_form_of_query(store):
    assert [bool(store.query(f"ASK {{ ?s ?p '{note}' }}", IDS.base)) for note in ("one", "three")] == [True, False]
    assert list(store.query("CONSTRUCT WHERE { ?s waves:note 'one' }", IDS.base)) == notes("one")
    assert set(store.query("DESCRIBE <sector/Lone>", IDS.base)) == set(notes("one", "two"))
    assert [each.value for each in store.query("SELECT * { ?z waves:note ?a }", IDS.base).variables] == ["a", "z"]


def test_literals_come_back_in_one_spelling(store):
    spellings = [
        ("24.0", "24", XSD.double),
        ("1e-07", "0.0000001", XSD.double),
        ("NaN", "NaN", XSD.double),
        ("1.50", "1.5", XSD.decimal),
        ("007", "7", XSD.integer),
        ("2024-01-17T21:00:00.500000+00:00", "2024-01-17T21:00:00.5Z", XSD.dateTime),
        ("not a number", "not a number", XSD.integer),
    ]
    texts = [Literal('"} ; DROP ALL \\u0022 \\\n\r\t\0 é 💧 LOAD SERVICE'), Literal("eau", language="fr"), Literal("")]
    for version in "12":
        store.put(ONE, notes(*texts, *(Literal(given, datatype=kind) for given, _, kind in spellings)), version)
    expected = {*texts, *(Literal(spelt, datatype=kind) for _, spelt, kind in spellings)}
    where = "FROM <graph/one> WHERE { ?s waves:note ?n }"
    assert {row[0] for row in store.query(f"SELECT ?n {where}", IDS.base)} == expected
    assert {triple.object for triple in store.query(f"CONSTRUCT {where}", IDS.base)} == expected
    assert values(store, f"SELECT (STR(?n) AS ?text) {where}") == sorted(each.value for each in expected)
    store.put(ONE, [], "3")
    assert values(store, f"SELECT ?n {where}") == []


def test_the_differences_that_the_manual_lists_and_their_remedies(store, home):
    for graph in (ONE, TWO):
        store.put(graph, notes(Literal("24.0", datatype=XSD.double)), "1")
    assert values(store, "SELECT ?n { ?s waves:note ?n }") == ["24"] * (1 if home == "fuseki" else 2)
    assert bool(store.query("ASK { ?s waves:note 24.0e0 }", IDS.base)) == (home != "fuseki")
    assert values(store, "SELECT DISTINCT ?n { ?s waves:note ?n FILTER (?n = 24) }") == ["24"]


def test_a_blank_node_stays_one_node(store):
    node = BlankNode()
    store.put(ONE, [Triple(THING, WAVES.sensor, node), Triple(node, WAVES.note, Literal("inner"))], "1")
    assert values(store, "SELECT ?n { <sector/Lone> waves:sensor/waves:note ?n }") == ["inner"]
    store.put(ONE, [Triple(THING, WAVES.sensor, node), Triple(node, WAVES.note, Literal("other"))], "2")
    assert values(store, "SELECT ?n { <sector/Lone> waves:sensor/waves:note ?n }") == ["other"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT *\n{ ?s ?p }", "^line 2: not valid SPARQL near column 10"),
        ("ASK { ?s nowhere:p ?o }", "^line 1: not valid SPARQL"),
        ("ASK { FILTER <java:java.lang.Object>(1) }", "not supported"),
        ("PREFIX a: <a:> DROP ALL", "read-only"),
        ("ASK {} ; DROP ALL", "not valid SPARQL"),
        ("ASK { service silent <urn:elsewhere> {} }", "SERVICE is refused"),
        ("ASK { SERVICESILENT<urn:elsewhere> {} }", "not valid SPARQL"),
        ("PREFIX : <urn:> ASK { FILTER(1<2)SERVICE:elsewhere#>\n{} }", "not valid SPARQL"),
        ("ASK { FILTER ('\udcff') }", "not in UTF-8"),
    ],
)
def test_bad_queries(store, query, cause):
    with pytest.raises(InputError, match=cause):
        store.query(query, IDS.base)


def test_a_reader_sees_a_whole_graph_under_its_own_version(store):
    def write(name):
        for round in range(6):
            store.put(ONE, notes(*(f"{name}{round}-{n}" for n in range(300))), f"{name}{round}")

    query = (
        "SELECT (COUNT(*) AS ?n) FROM <graph/one> { ?s waves:note ?t . ?g waves:version ?v FILTER STRSTARTS(?t, ?v) }"
    )
    write("first")
    with ThreadPoolExecutor() as pool:
        writers, seen = [pool.submit(write, name) for name in "ab"], set()
        while not seen or not all(each.done() for each in writers):
            seen.update(values(store, query))
    assert [each.result() for each in writers] == [None, None]
    assert seen == {"300"}


def test_the_commands_and_a_rebuild_after_tampering(cli, site):
    folder, everything = site.folder, "CONSTRUCT WHERE { ?s ?p ?o }"
    deliver(folder, town_flows(burst="2024-01-17 22:00"))
    run(folder, "2024-01-20")
    cli("alert", folder, alerts(folder)[0]["id"], "--status", "acknowledged")
    cli("report", folder)
    known = json.loads(cli("alerts", folder, "--format", "json").out)
    assert [(each["kind"], each["status"]) for each in known] == [("burst", "acknowledged")]
    cli("sparql", folder, "ASK {}")
    with open_store(site) as store:
        triples, versions = set(store.query(everything, IDS.base)), store.versions()
        for graph, version in versions.items():
            store.put(graph, notes("forged"), version)
        store.put(ONE, notes("stray"), "1")
    assert alerts(folder) == []
    assert f"{len(versions)} graphs" in cli("rebuild", folder).err
    assert json.loads(cli("alerts", folder, "--format", "json").out) == known
    with open_store(site) as store:
        assert (set(store.query(everything, IDS.base)), store.versions()) == (triples, versions)


@pytest.mark.slow
def test_a_live_alert_shows_once_before_and_after_its_day_is_published(site):
    query = "SELECT * { [] waves:id ?id ; waves:layer ?layer ; waves:verdict ?verdict ; prov:wasAttributedTo ?by }"

    def shown():
        rows = ask_store(site, query)["results"]["bindings"]
        return [
            [row[name]["value"].removeprefix(WAVES.iri) for name in ("id", "layer", "verdict", "by")] for row in rows
        ]

    known = shown()
    flows = town_flows(last="2024-01-21", burst="2024-01-17 22:00")
    flows.loc["2024-01-21 03:00":] += 10
    deliver(site.folder, flows)
    onset = site.calendar.midnight(date(2024, 1, 21)) + 3 * HOUR
    burst = Alert("losses", "burst", "South", None, onset, onset + HOUR, None, 10.0)
    (live,) = record_live(site, "losses", 1, [burst], onset + HOUR)
    by = f"{IDS.base}filter/F-losses"
    assert sorted(shown()) == sorted([*known, [live.id, "Speed", "Provisional", by]])
    run(site.folder, "2024-01-21")
    assert [row for row in shown() if row[0] == live.id] == [[live.id, "Batch", "Confirmed", by]]
    assert [each["id"] for each in alerts(site.folder) if each["sector"] == "South"] == [live.id]


def test_a_large_graph_whose_first_load_was_cut_short_has_no_version(tmp_path, monkeypatch):
    class Full(Exception):
        pass

    def cut_short(*_):
        raise Full

    triples = [Triple(THING, WAVES.volume, Literal(n)) for n in range(50)]
    monkeypatch.setattr(embedded, "_IN_BULK_FROM", 50)
    with closing(embedded.EmbeddedStore(tmp_path / "store")) as store:
        with monkeypatch.context() as patch, pytest.raises(Full):
            patch.setattr(embedded, "Quad", cut_short)
            store.put(ONE, triples, "1")
        assert store.versions() == {ONE: ""}
        for graph in (ONE, TWO):
            store.put(graph, triples, "1")
        assert store.versions() == {ONE: "1", TWO: "1"}
        assert len(list(store.query("SELECT * { GRAPH ?g { ?s waves:volume ?n } }", IDS.base))) == 100
