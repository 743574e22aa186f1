from datetime import date

import pyshacl
import pytest
import rdflib

import waves
from tests.sites import WORKS, deliver, make_site, run, works_readings
from waves.adhoc.sparql import ask_store, turtle
from waves.filters import build_graph
from waves.lake import Days, Readings, open_lake
from waves.rdf.mapping import observation_mapping
from waves.rdf.vocabulary import PREFIXES
from waves.resources import ONTOLOGY

WAVES = rdflib.Namespace(PREFIXES["waves"])
SHAPES = rdflib.Graph().parse(ONTOLOGY / "shapes.ttl")


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """The triplestore after a run, with some observations and what each built-in rule gave."""
    folder = make_site(tmp_path_factory.mktemp("rdf"), WORKS.replace("min_bar = 2.5", 'min_bar = 3.2, device = "K7"'))
    deliver(folder, works_readings("2024-01-01", "2024-01-10", burst="2024-01-10 03:00"))
    run(folder, "2024-01-10")
    site = waves.load_site(folder)
    span = site.calendar.span(date(2024, 1, 10))
    with open_lake(site) as lake:
        Readings(lake).load(span)
        rows = lake.db.sql("FROM readings ORDER BY time LIMIT 24").to_arrow_table().to_pylist()
        triples = [triple for row in rows for triple in observation_mapping(lake.knowledge.ids).graph(row)]
        for rule in build_graph(site, lake.knowledge).rules.values():
            if not rule.plan.empty:
                triples += rule.plan.mapping.graph(Days(lake).results(rule.table, span)[0].to_pylist()[0])
    return rdflib.Graph().parse(data=turtle(triples)).parse(data=ask_store(site, "CONSTRUCT WHERE { ?s ?p ?o }"))


def test_all_that_a_run_makes_meets_the_shapes(everything):
    targets = set(SHAPES.objects(None, rdflib.SH.targetClass)) - {WAVES.CustomerMeter}
    assert targets <= set(everything.objects(None, rdflib.RDF.type))
    conforms, _, report = pyshacl.validate(everything, shacl_graph=SHAPES)
    assert conforms, report


@pytest.mark.parametrize(
    "needed", [rdflib.SOSA.resultTime, WAVES.detectedAt, WAVES.coverage, WAVES.weight, WAVES.number]
)
def test_the_shapes_notice_what_is_missing(everything, needed):
    damaged = rdflib.Graph() + everything
    damaged.remove(next(everything.triples((None, needed, None))))
    assert not pyshacl.validate(damaged, shacl_graph=SHAPES)[0]


def test_every_term_used_is_defined(everything, outside_data):
    vocabularies = rdflib.Graph().parse(ONTOLOGY / "waves.ttl")
    ours = set(vocabularies.subjects()) | {WAVES.version}
    standard = {
        term
        for name in ("sosa", "ssn")
        for term in rdflib.Graph().parse(outside_data / f"sosa-ssn/{name}.ttl").subjects()
    }
    used = {term for triple in everything + SHAPES for term in triple if isinstance(term, rdflib.URIRef)}
    assert {term for term in used if term.startswith(PREFIXES["waves"])} <= ours
    assert {term for term in used if term.startswith((PREFIXES["sosa"], PREFIXES["ssn"]))} <= standard


def test_an_event_id_is_its_time_and_its_sensors_number(everything):
    observations = list(everything.subjects(rdflib.RDF.type, rdflib.SOSA.Observation))
    assert len(observations) == 24
    for observation in observations:
        milliseconds, number = divmod(int(observation.rpartition("/E-")[2]), 2**23)
        time = everything.value(observation, rdflib.SOSA.resultTime).toPython()
        assert 946_684_800_000 + milliseconds == 1000 * time.timestamp()
        assert (
            number == everything.value(everything.value(observation, rdflib.SOSA.madeBySensor), WAVES.number).toPython()
        )
