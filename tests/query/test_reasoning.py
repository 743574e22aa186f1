"""What follows from stream and knowledge base together."""

import json

import pytest

from tests.query.streams import PROLOGUE, ask
from tests.query.test_against_oxigraph import PROLOGUE as WATER
from tests.sites import TOWN, deliver, make_site, results, run, town_flows

CASES = {
    "subclass": (":A rdfs:subClassOf :B . :B rdfs:subClassOf :C .", ":a a :A", "?x a :C", ["a"]),
    "subproperty": (":p rdfs:subPropertyOf :q .", ":a :p :b", ":a :q ?x", ["b"]),
    "domain": (":p rdfs:domain :A . :A rdfs:subClassOf :B .", ":a :p :b", "?x a :B", ["a"]),
    "range": (":p rdfs:range :A .", ":a :p :b, 5", "?x a :A", ["b"]),
    "inverse": (":p owl:inverseOf :q .", ":a :q :b", "?x :p :a", ["b"]),
    "transitive": (":p a owl:TransitiveProperty . :a :p :b . :c :p :d .", ":b :p :c", ":a :p ?x", ["c", "d"]),
    "same as": (":a owl:sameAs :b . :c owl:sameAs :b .", ":a :v 1", "?x :v 1", ["a", "b", "c"]),
    "same as, said by the stream": (":b :in :north .", ":a owl:sameAs :b", ":a :in ?x", ["north"]),
    "an axiom in the stream": (":a a :A .", ":A rdfs:subClassOf :B", "?x a :B", ["a"]),
}


@pytest.mark.parametrize(("static", "event", "pattern", "found"), CASES.values(), ids=CASES)
def test_on_a_stream_file(cli, tmp_path, static, event, pattern, found):
    text = f"{PROLOGUE} SELECT ?x FROM NAMED WINDOW :w ON :s [RANGE PT5S] {{ WINDOW :w {{ {pattern} }} }}"
    files = {"s": [(1, event), (6, ":other :thing 1")], "static": static}
    assert ask(cli, tmp_path, text, **files) == {5: found}
    assert ask(cli, tmp_path, text, "--no-reasoning", **files) != {5: found}


def test_a_long_chain_that_runs_through_static_data_and_events(cli, tmp_path):
    links = [f":n{n} :up :n{n + 1} ." for n in range(300)]
    static = ":up a owl:TransitiveProperty . " + " ".join(links[:100] + links[150:250])
    text = f"{PROLOGUE} SELECT (COUNT(*) AS ?n) FROM STREAM :s [RANGE 5s] {{ ?x :up ?y }}"
    events = [(1, " ".join(links[100:150])), (2, " ".join(links[250:]))]
    assert ask(cli, tmp_path, text, s=events, static=static) == {5: [str(301 * 300 // 2)]}


@pytest.fixture
def town(tmp_path):
    (make_site(tmp_path / "town", TOWN + 'East = [{ in = ["F3"], from = 2024-01-02 }]\n') / "knowledge").mkdir()
    settings = (tmp_path / "town/site.toml").read_text()
    settings = settings.replace("[sectors]", 'F3 = { measures = "flow", unit = "m3/h" }\n[sectors]')
    (tmp_path / "town/site.toml").write_text(settings.replace('in = ["F2"]', 'in = ["F2"], out = ["F3"]'))
    deliver(tmp_path / "town", town_flows(last="2024-01-02").assign(F3=1.0))
    return tmp_path / "town"


def select(cli, site, pattern, day="2024-01-02"):
    (site / "q.rq").write_text(f"{WATER} SELECT ?x {{ {pattern} }}")
    rows = json.loads(cli("query", site / "q.rq", "--site", site, "--day", day).out)["results"]["bindings"]
    return sorted(row["x"]["value"].rpartition("/")[2] for row in rows)


def test_upstream_of_follows_the_topology_of_its_day(cli, town):
    assert select(cli, town, "?x waves:upstreamOf <sector/East>") == ["F1", "F2", "F3", "North", "South"]
    assert select(cli, town, "?x waves:downstreamOf <sector/North> ; a waves:Sector") == ["East", "South"]
    assert select(cli, town, "?x waves:downstreamOf <sector/North> ; a waves:Sector", "2024-01-01") == ["South"]


def test_a_query_on_flow_sensors_finds_every_subclass(cli, town):
    (town / "knowledge/gis.ttl").write_text(WATER + "<Clamp> rdfs:subClassOf waves:FlowSensor . <X9> a <Clamp> .")
    assert select(cli, town, "?x a waves:FlowSensor") == ["F1", "F2", "F3", "X9"]


def test_an_alias_shares_its_facts_and_no_meter_counts_twice(cli, town):
    run(town, "2024-01-01")
    before = results(town, "rule_net_inflow")
    (town / "knowledge/gis.ttl").write_text(WATER + "<gis:42> owl:sameAs <sensor/F1> ; <gis:street> 'Quay' .")
    assert select(cli, town, "<sensor/F1> <gis:street> ?x") == ["Quay"]
    assert select(cli, town, "<gis:42> rdfs:label ?x") == ["F1"]
    assert select(cli, town, "<sensor/F1> owl:sameAs ?x") == ["gis:42"]
    (town / "more.ttl").write_text(WATER + "<erp:7> owl:sameAs <gis:42> ; <erp:owner> 'City' .")
    (town / "q.rq").write_text("ASK { <sensor/F1> <erp:owner> 'City' }")
    assert "true" in cli("query", town / "q.rq", "--site", town, "--static", town / "more.ttl").out
    run(town, "2024-01-01")
    assert results(town, "rule_net_inflow").equals(before)

    (town / "knowledge/gis.ttl").write_text(WATER + "<gis:42> owl:sameAs <sensor/F1>, <sensor/F2> .")
    line = WATER.count("\n") + 1
    assert f"gis.ttl, line {line}: owl:sameAs makes one thing of" in cli("check", town, code=2).err


def test_a_transitive_property_of_events_takes_the_general_path(cli, town):
    (town / "knowledge/more.ttl").write_text(WATER + "sosa:madeBySensor rdfs:subPropertyOf waves:upstreamOf .")
    (town / "q.rq").write_text(f"""{WATER} SELECT (COUNT(*) AS ?n) FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D]
        {{ WINDOW <w> {{ ?o waves:upstreamOf <sector/South> }} }}""")
    assert "is transitive, so it links events" in cli("explain", town / "q.rq", "--site", town).out
    assert '"value": "48"' in cli("query", town / "q.rq", "--site", town, "--day", "2024-01-01").out
