"""`waves convert`, checked by two parsers, by the shapes and against the lake."""

import json
from datetime import date

import pyoxigraph
import pyshacl
import pytest
import rdflib

import waves
from tests.sites import make_site
from waves.adapter import converter
from waves.cli import main
from waves.ingest import ingest
from waves.lake import Readings, open_lake
from waves.rdf.mapping import observation_mapping
from waves.rdf.vocabulary import PREFIXES, PROV
from waves.resources import ONTOLOGY

WAVES = rdflib.Namespace(PREFIXES["waves"])
SENSORS = """
[sensors]
"Rue d'Été/2." = { measures = "flow", unit = "L/s" }
DUPONT = { measures = "index", unit = "m3", customer = true }
Silent = { measures = "level", unit = "m" }
P1 = [
    { measures = "pressure", unit = "bar", sector = "Old", until = 2024-10-27 },
    { measures = "pressure", unit = "bar", sector = "New", from = 2024-10-27 },
]

[sectors]
Old = { in = ["Rue d'Été/2."] }
New = { in = ["Rue d'Été/2."] }
"""
EXPORT = """time,Rue d'Été/2.,DUPONT,P1
2024-10-26T23:00+02:00,1.1,10,3
2024-10-27T02:00+02:00,2,10.5,3.25
2024-10-27T02:00+01:00,0.00000001,12,
"""
EXTENSIONS = {"ttl": "turtle", "trig": "trig", "nq": "nquads", "jsonld": "json-ld"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("convert"), SENSORS, name="Val d'Or")
    (folder / "inbox/a.csv").write_text(EXPORT, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(converter, "_ROWS_AT_ONCE", 3)
        for extension in EXTENSIONS:
            with pytest.raises(SystemExit, match="0"):
                main(["convert", str(folder), str(folder / "inbox/a.csv"), "--out", str(folder / f"a.{extension}")])
    assert not (folder / "var").exists()
    return folder


def quads(path):
    return set(pyoxigraph.parse(path=path))


def triples(path):
    return {quad.triple for quad in quads(path) if quad.predicate != PROV.generatedAtTime}


def graph(path):
    dataset, found = rdflib.Dataset(), rdflib.Graph()
    dataset.parse(path, format=EXTENSIONS[path.suffix[1:]])
    found += (quad[:3] for quad in dataset.quads() if quad[1] != rdflib.PROV.generatedAtTime)
    return found


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("extension", ["trig", "nq", "jsonld"])
def test_every_syntax_has_the_same_triples(site, extension):
    assert triples(site / f"a.{extension}") == triples(site / "a.ttl")
    assert set(graph(site / f"a.{extension}")) == set(graph(site / "a.ttl"))
    assert quads(site / "a.trig") == quads(site / "a.nq")
    assert "dupont" not in (site / f"a.{extension}").read_text(encoding="utf-8").lower()


def test_a_file_meets_the_shapes_on_its_own(site):
    found, shapes = rdflib.Graph().parse(site / "a.ttl"), rdflib.Graph().parse(ONTOLOGY / "shapes.ttl")
    assert len(set(found.subjects(rdflib.RDF.type, rdflib.SOSA.Observation))) == 7
    assert set(found.subjects(rdflib.RDF.type, rdflib.SOSA.Sensor)) == set(
        found.objects(None, rdflib.SOSA.madeBySensor)
    )
    assert [str(each).rpartition("/")[2] for each in found.objects(None, WAVES.locatedIn)] == ["New"]
    conforms, _, report = pyshacl.validate(found, shacl_graph=shapes)
    assert conforms, report
    found.remove(next(found.triples((None, rdflib.SOSA.resultTime, None))))
    assert not pyshacl.validate(found, shacl_graph=shapes)[0]


def test_the_observations_are_the_lakes(site):
    def canonical(found):
        store = pyoxigraph.Store()
        store.extend(pyoxigraph.Quad(*each) for each in found if each.predicate != PROV.wasDerivedFrom)
        return {quad for quad in store if "/observation/" in quad.subject.value}

    with open_lake(waves.load_site(site)) as lake:
        ingest(lake, date(2024, 10, 27))
        Readings(lake).load(lake.site.calendar.span(date(2024, 10, 26), date(2024, 10, 27)))
        # Cleaning gives the durations, and fills gaps.
        rows = (
            lake.db.sql("SELECT * EXCLUDE (duration) FROM readings WHERE quality <> 'filled'")
            .to_arrow_table()
            .to_pylist()
        )
        stored = [triple for row in rows for triple in observation_mapping(lake.knowledge.ids).graph(row)]
    assert canonical(triples(site / "a.ttl")) == canonical(stored) != set()


@pytest.mark.parametrize("extension", ["trig", "nq"])
def test_a_query_reads_the_stream_file(cli, site, extension):
    (site / "q.rspql").write_text(
        "SELECT (COUNT(*) AS ?n) FROM NAMED WINDOW <a:w> ON <a:s> [RANGE PT1H] "
        "WHERE { WINDOW <a:w> { ?o <http://www.w3.org/ns/sosa/hasSimpleResult> ?value } }"
    )
    found = json.loads(cli("query", site / "q.rspql", "--stream", f"a:s={site}/a.{extension}", "--format", "json").out)
    assert [(row["window_start"][11:], row["n"]) for row in found] == [
        ("21:00:00+00:00", 2),
        ("00:00:00+00:00", 3),
        ("01:00:00+00:00", 2),
    ]


def test_no_readings_and_a_name_that_tells_no_format(cli, site):
    (site / "none.csv").write_text("time,P1\n2024-01-15 00:00,\n")
    assert json.loads(cli("convert", site, site / "none.csv", "--format", "jsonld").out)["@graph"] == []
    assert ".jsonld" in cli("convert", site, site / "none.csv", "--out", site / "a.rdf", code=2).err
