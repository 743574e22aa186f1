import gzip
import hashlib
import json
import re
from datetime import date, datetime

import jsonschema
import pyshacl
import pytest
import rdflib
from pyoxigraph import NamedNode
from rdflib import DCAT, DCTERMS, SH
from referencing import Registry, Resource

from tests.publication.conftest import AWKWARD
from tests.sites import make_site
from waves import load_site
from waves.resources import ONTOLOGY
from waves.runs import Recorder

SPDX = rdflib.Namespace("http://spdx.org/rdf/terms#")


def exported(cli, site, *options):
    return rdflib.Graph().parse(data=cli("lake", "export", site, "--format", "dcat", *options).out, format="turtle")


def breaches(graph, outside_data, *names):
    """The properties at fault, by their last word."""
    shapes = rdflib.Graph()
    for name in names:
        shapes.parse(outside_data / f"catalog/dcat-ap/{name}.ttl")
    report = pyshacl.validate(graph, shacl_graph=shapes)[1]
    results = report.objects(None, SH.result)
    return {re.split("[/#]", str(report.value(each, SH.resultPath)))[-1] for each in results}


def test_the_export_meets_dcat_ap(cli, town, outside_data):
    graph = exported(cli, town)
    assert breaches(graph, outside_data, "shapes", "range") == set()
    assert {*AWKWARD, "inbox/export.csv", "days/2024-01-16"} <= set(map(str, graph.objects(None, DCTERMS.title)))
    assert hashlib.sha256((town / "inbox/export.csv").read_bytes()).hexdigest() in map(str, graph.objects())
    used = {term for triple in graph for term in triple if term.startswith("https://waves.example/ontology#")}
    assert used <= set(rdflib.Graph().parse(ONTOLOGY / "waves.ttl").subjects())


def test_an_empty_catalog_meets_it_and_lacks_only_what_waves_cannot_know(cli, tmp_path, outside_data):
    graph = exported(cli, make_site(tmp_path, ""))
    assert breaches(graph, outside_data, "shapes", "range") == set()
    unknown = {"license", "spatial", "type", "issued", "modified", "None"}
    assert breaches(graph, outside_data, "shapes_recommended") <= unknown


def test_a_spoilt_export_does_not(cli, tmp_path, outside_data):
    (note := tmp_path / "note.txt").write_text("leak")
    cli("lake", "add", make_site(tmp_path, ""), note)
    graph = exported(cli, tmp_path)
    for needed in (DCTERMS.publisher, DCAT.accessURL, SPDX.checksumValue):
        graph.remove((None, needed, None))
    assert breaches(graph, outside_data, "shapes") == {"publisher", "accessURL", "checksumValue"}


def test_customers_objects_can_be_left_out(cli, town, tmp_path):
    assert "Zwyxkowski" in cli("lake", "export", town).out
    cli("lake", "export", town, "--without-customers", "--out", tmp_path / "open.ttl.gz")
    text = gzip.decompress((tmp_path / "open.ttl.gz").read_bytes()).decode()
    assert "inbox/export.csv" in text
    assert not re.search("Zwyxkowski|letter.txt", text)


@pytest.fixture(scope="module")
def errors_of(outside_data):
    """Checks an event, and each facet against the schema that it names. An address that is not on disk is an error."""
    schemas = [json.loads(file.read_text()) for file in (outside_data / "catalog/openlineage").rglob("*.json")]
    registry = Registry().with_resources((each["$id"], Resource.from_contents(each)) for each in schemas)
    formats = jsonschema.FormatChecker(["uuid"])
    formats.checks("uri", ValueError)(NamedNode)
    formats.checks("date-time", ValueError)(lambda text: text[10:11] == "T" and datetime.fromisoformat(text).tzinfo)

    def errors(part):
        if isinstance(part, dict) and (address := part.get("schemaURL") or part.get("_schemaURL")):
            validator = jsonschema.Draft202012Validator({"$ref": address}, registry=registry, format_checker=formats)
            yield from (error.message for error in validator.iter_errors(part))
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
            yield from errors(inner)

    return lambda event: list(errors(event))


def run_events(cli, site, *options):
    lines = cli("lake", "export", site, "--format", "openlineage", *options).out.splitlines()
    return [json.loads(line) for line in lines]


def test_a_run_is_two_valid_events_with_its_inputs_and_outputs(cli, town, errors_of):
    start, end = events = run_events(cli, town)
    assert [(each["eventType"], errors_of(each)) for each in events] == [("START", []), ("COMPLETE", [])]
    assert start["run"]["runId"] == end["run"]["runId"]
    inputs, outputs = ({each["name"] for each in end[side]} for side in ("inputs", "outputs"))
    assert {"inbox/export.csv", "site.toml", "rules/net-inflow"} <= inputs
    assert {"days/2024-01-16", "reports/2024-01-16"} <= outputs
    assert any(name.startswith("alerts/") for name in outputs)
    assert end["run"]["facets"]["nominalTime"]["nominalStartTime"] == "2024-01-16T00:00:00+01:00"


def test_a_spoilt_event_is_not_valid(cli, town, errors_of):
    text = json.dumps(run_events(cli, town)[1])
    for key in ("eventType", "eventTime", "runId", "producer", "nominalStartTime"):
        assert errors_of(json.loads(text.replace(f'"{key}": "', f'"{key}": "? ', 1))), key
    assert errors_of(json.loads(text.replace("datasetVersion", "edition")))


def test_runs_that_fail_are_stopped_or_go_on(cli, tmp_path, errors_of):
    site, day = load_site(make_site(tmp_path)), date(2024, 1, 2)
    assert run_events(cli, tmp_path) == []
    for error in (OSError("no room for Zwyxkowski.csv"), KeyboardInterrupt()):
        with pytest.raises(type(error)), Recorder(site, day, day, "duckdb").step("ingest"):
            raise error
    with Recorder(site, day, day, "duckdb").step("ingest"):
        events = run_events(cli, tmp_path)
    assert [each["eventType"] for each in events] == ["START", "FAIL", "START", "ABORT", "START"]
    assert not any(map(errors_of, events))
    assert "no room" in events[1]["run"]["facets"]["errorMessage"]["message"]
    assert "Zwyxkowski" not in str(run_events(cli, tmp_path, "--without-customers"))
