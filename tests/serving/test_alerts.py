import csv
import json
import shutil

import pytest
import rdflib

from tests.sites import TOWN, alerts, deliver, make_site, run, text_of, town_flows
from tests.stores import housed
from waves.serving.store import open_store
from waves.site import load_site

BURST, DAY = "2024-01-17 22:00", "2024-01-20"
COLUMNS = (
    "id,kind,sector,sensor,started_at,detected_at,ended_at,flow_m3h,volume_m3,confidence,pipe,status,verdict,layer"
    ",cost_per_day,evidence,explained_by,assignee"
)


@pytest.fixture
def site(tmp_path, home, request):
    deliver(make_site(tmp_path), town_flows(burst=BURST))
    with housed(tmp_path, home, request):
        run(tmp_path, DAY)
        yield tmp_path


def test_every_format_shows_the_one_event(cli, site):
    header, row = cli("alerts", site, "--format", "csv").out.splitlines()
    (alert,) = json.loads(cli("alerts", site, "--format", "json").out)
    assert header == COLUMNS == ",".join(alert)
    assert row.startswith(f"{alert['id']},burst,North,,2024-01-17T22:00:00+01:00,2024-01-17T23:00:00+01:00,,")
    assert ",,open,confirmed,batch," in row
    assert alert["flow_m3h"] == pytest.approx(10, rel=0.1)
    assert alert["id"] in cli("alerts", site).out
    assert (
        rdflib.Literal(alert["id"]) in rdflib.Graph().parse(data=cli("alerts", site, "--format", "ttl").out).objects()
    )


def test_a_status_survives_a_rerun_and_the_loss_of_the_triplestore(cli, site):
    note = '"} ; DROP ALL <script> \\u0022'
    cli("alert", site, alerts(site)[0]["id"], "--status", "acknowledged", "--note", note)
    known = alerts(site)
    assert known[0]["status"] == "acknowledged"
    assert f"Acknowledged since 17 Jan 2024, 22:00 {note}" in text_of(run(site, "2024-01-01", DAY).report)
    with open_store(load_site(site)) as store:
        for graph in store.versions():
            store.drop(graph)
    assert alerts(site) == known
    shutil.rmtree(site / "var/triplestore", ignore_errors=True)
    assert alerts(site) == known
    query = "SELECT ?note (COUNT(*) AS ?days) { [] waves:note ?note . [] a waves:SectorDay } GROUP BY ?note"
    (row,) = json.loads(cli("sparql", site, query, "--format", "json").out)["results"]["bindings"]
    assert (row["note"]["value"], row["days"]["value"]) == (note, "40")


def test_a_closed_alert_needs_no_action_but_is_not_hidden(cli, site):
    cli("alert", site, alerts(site)[0]["id"], "--status", "repaired")
    report = text_of(run(site, DAY).report)
    assert "No alert needs action" in report
    assert "still in the readings Burst in sector North" in report


def test_a_recomputed_alert_keeps_its_id_and_one_corrected_away_is_retracted(cli, site):
    (first,) = alerts(site)
    cli("alert", site, first["id"], "--status", "acknowledged")
    deliver(site, town_flows(burst="2024-01-18 06:00"))
    run(site, DAY)
    (moved,) = alerts(site)
    assert (moved["id"], moved["status"], moved["started_at"].day) == (first["id"], "acknowledged", 18)

    deliver(site, town_flows())
    report = text_of(run(site, DAY).report)
    assert alerts(site) == [{**moved, "verdict": "retracted"}]
    assert "No alert needs action" in report
    assert "Withdrawn after data or settings were corrected Burst in sector North" in report


def test_a_name_stays_text_in_a_spreadsheet(cli, tmp_path):
    name = "=1+1, [red]/../x"
    deliver(make_site(tmp_path, TOWN.replace("North", f'"{name}"')), town_flows(burst=BURST))
    run(tmp_path, DAY)
    assert next(csv.DictReader(cli("alerts", tmp_path, "--format", "csv").out.splitlines()))["sector"] == "'" + name
    assert name in cli("alerts", tmp_path).out


def test_a_site_that_never_ran_has_no_alerts(cli, tmp_path):
    assert cli("alerts", make_site(tmp_path), "--format", "csv").out == COLUMNS + "\n"


def test_sparql(cli, site):
    query = """SELECT ?state ?hours {
        [] waves:sector <sector/South> ; waves:day "2024-01-20"^^xsd:date ; waves:assessment ?state ; waves:hours ?hours
    }"""
    (site / "query.rq").write_text(query)
    assert cli("sparql", site, site / "query.rq").out.split()[2:] == ["https://waves.example/ontology#Final", "24"]
    assert cli("sparql", site, "ASK { ?service a waves:Alert FILTER (?service != 'SERVICE') }").out == "true\n"
    assert cli("sparql", site, "ASK FROM <graph/ontology> { [] a waves:Alert }").out == "false\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("alert", "A-0", "--status", "open"), 'there is no alert "A-0"'),
        (("alert", "A-0", "--status", "fixed"), "Choose among open, acknowledged"),
        (("sparql", "SELECT *\n{ ?s ?p }"), "line 2: not valid SPARQL"),
        (("sparql", "DELETE WHERE { ?s ?p ?o }"), "read-only"),
        (("sparql", "ASK { SERVICE <urn:elsewhere> {} }"), "SERVICE is refused"),
    ],
)
def test_mistakes(cli, tmp_path, arguments, cause):
    assert cause in cli(arguments[0], make_site(tmp_path), *arguments[1:], code=2).err


def test_a_real_burst_does_not_inherit_the_dismissal_of_a_false_one(cli, tmp_path):
    deliver(make_site(tmp_path), town_flows(last="2024-01-19", burst="2024-01-16"))
    run(tmp_path, "2024-01-19")
    cli("alert", tmp_path, alerts(tmp_path)[0]["id"], "--status", "dismissed")
    deliver(tmp_path, town_flows(burst="2024-01-19 23:00"))
    assert "1 alert needs action" in text_of(run(tmp_path, DAY).report)
    assert [(each["status"], each["verdict"]) for each in alerts(tmp_path)] == [
        ("dismissed", "retracted"),
        ("open", "confirmed"),
    ]


def test_a_retraction_is_told_by_the_next_report_and_no_later_one(site):
    deliver(site, town_flows())
    assert ["Withdrawn" in text_of(run(site, day).report) for day in ("2024-01-18", DAY, "2024-01-18")] == [
        True,
        False,
        True,
    ]
