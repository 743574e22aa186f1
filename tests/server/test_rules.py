"""The rules' pages, their API and the editor, on a site that has a customer, feedback and a broken rule."""

import asyncio
import os
from datetime import date
from itertools import pairwise

import pytest

from tests.consoles import open_console
from tests.sites import TOWN, deliver, make_site, run, town_flows
from waves.adhoc.drafts import Draft, NeedsCustomers, try_draft
from waves.console import rules as rules_module
from waves.console.diagram import BOX_HEIGHT, in_columns, in_one_column
from waves.console.editor import examples
from waves.errors import InputError
from waves.lake.store import exclusive
from waves.live.state import FilterState, SpeedLayer, Traffic
from waves.server.api import rules as api
from waves.server.confinement import warm_up
from waves.site import load_site
from waves.timeline import HOUR

DAY = date(2024, 1, 4)
HIGH = "alert high when avg(flow) over 1 h > 60 m3/h per sensor"
RULES = """\
source watched = flow of F2, HOUSE-7
alert stuck as sensor_fault when range(watched) over 6 h every 1 h = 0 per sensor
feedback set-aside = exclude sensor when stuck because "<b>stuck</b>"
alert typo when avg(flwo) over 1 h > 1 m3/h
"""
EVERY_READING = """PREFIX sosa: <http://www.w3.org/ns/sosa/>
SELECT ?sensor (MAX(?value) AS ?most) FROM NAMED WINDOW <w> ON <stream/S-%s> [RANGE P1D STEP P1D]
WHERE { WINDOW <w> { [] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?value } %s } GROUP BY ?sensor"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    house = 'HOUSE-7 = { measures = "flow", unit = "m3/h", customer = true, sector = "North" }\n\n[sectors]'
    folder = make_site(tmp_path_factory.mktemp("rules"), TOWN.replace("[sectors]", house))
    (folder / "rules.waves").write_text(RULES)
    (folder / "rules").mkdir()
    listed = EVERY_READING.replace("MAX(?value)", "GROUP_CONCAT(STR(?value))") % ("flow", "")
    (folder / "rules/listed.rspql").write_text(listed)
    table = town_flows(last=str(DAY)).assign(**{"HOUSE-7": 0.777})
    table.loc["2024-01-03":, "F2"] = 20.0
    deliver(folder, table)
    run(folder, str(DAY))
    return folder


@pytest.fixture(scope="module")
def console(folder):
    warm_up()
    with open_console(folder) as console:
        yield console


def tried(folder, text, customers=False, results=False, most=500):
    return try_draft(load_site(folder), Draft(text, (DAY, DAY), results, customers), most)


def test_filters_come_with_their_text_path_counts_and_mistakes(console):
    rules = console.signed_in("viewer").get("/api/rules").json()
    filters = {each["name"]: each for each in rules["filters"]}
    assert (filters["stuck"]["path"], filters["stuck"]["defined"]) == ("compiled", "rules.waves, line 2")
    assert filters["listed"]["path"] == "general"
    assert filters["listed"]["not_compiled_because"].startswith("line 2: ")
    assert (filters["low-pressure"]["idle"], filters["losses"]["idle"]) == (True, False)
    assert rules["mistakes"][0]["cause"].startswith("rules.waves, line 4, column 21")
    day = rules["last_day"]
    assert (day["day"], day["readings"], day["results"]["net-inflow"]) == (str(DAY), 72, 48)
    assert day["open_alerts"]["stuck"] == 2


def test_the_page_says_that_no_speed_layer_runs_and_names_no_customer(console):
    viewer = console.signed_in("viewer")
    assert viewer.get("/api/rules/activity").json()["state"] == "off"
    page = viewer.get("/rules").text
    assert "Rules run each morning only" in page
    assert "48 results" in page
    assert "HOUSE-7" not in page + viewer.get("/api/rules").text
    assert "HOUSE-7" not in console.signed_in("operator").get("/rules/editor?rule=watched").text
    assert "HOUSE-7" in console.signed_in("viewer", customers=True).get("/rules").text


def test_the_page_shows_live_rates_lag_and_problems(console, monkeypatch):
    native = FilterState("native filter", "a", 2 * HOUR, None, 5, 0, Traffic(10, 8, 2, 2))
    stuck = FilterState("stuck", "a", HOUR, "it has <failed>.", None, None, Traffic(8, 1, 2, 0.5))
    monkeypatch.setattr(console.served.speed, "glance", lambda site: SpeedLayer((native, stuck)))
    page = console.signed_in("viewer").get("/rules").text
    assert all(each in page for each in ("120 → 30.0 /min", "lag 60 min", "it has &lt;failed&gt;."))


def test_the_graph_is_built_again_only_after_an_edit(console, folder, monkeypatch):
    viewer, builds, read = console.signed_in("viewer"), [], rules_module.read_rulebook
    viewer.get("/rules")
    monkeypatch.setattr(rules_module, "read_rulebook", lambda *given: builds.append(1) or read(*given))
    viewer.get("/rules")
    assert not builds
    (added := folder / "rules/more.waves").write_text(HIGH)
    assert "across-high" in viewer.get("/rules").text
    added.unlink()
    assert "across-high" not in viewer.get("/rules").text


@pytest.mark.parametrize("lay_out", [in_columns, in_one_column])
def test_a_drawing_has_every_edge_and_no_boxes_that_overlap(lay_out):
    reads = {"a": [], "b": [], "c": ["a"], "d": ["b", "c"], "e": ["a", "d"], "f": ["a"]}
    diagram = lay_out(reads)
    assert {(edge.source, edge.target) for edge in diagram.edges} == {(s, n) for n in reads for s in reads[n]}
    boxes = sorted(diagram.corners.values())
    assert len(boxes) == len(reads)
    assert all(x != u or v - y >= BOX_HEIGHT for (x, y), (u, v) in pairwise(boxes))


def test_an_operator_undoes_a_change_but_not_one_on_a_customer(console, cli, folder):
    operator = console.signed_in("operator")
    listed = operator.get("/api/rules/changes").json()
    (change,) = listed["changes"]
    assert (change["sensor"], change["state"], listed["hidden"]) == ("F2", "made", 1)
    assert "&lt;b&gt;stuck" in operator.get("/rules/changes").text

    path = f"/api/rules/changes/{change['id'].lower()}"
    assert console.signed_in("viewer").put(path, json={"undone": True}).status_code == 403
    undone = operator.put(path, json={"undone": True}).json()
    assert (undone["state"], undone["set_by"]) == ("undone", "operator")
    assert "undone" in cli("rules", "changes", folder).out
    assert operator.put(path, json={"undone": False}).json()["state"] == "made"

    personal = console.signed_in("viewer", customers=True).get("/api/rules/changes").json()["changes"][-1]
    assert personal["sensor"].startswith("customer/")
    assert operator.put(f"/api/rules/changes/{personal['id']}", json={"undone": True}).status_code == 403
    assert operator.put("/api/rules/changes/C-0", json={"undone": True}).status_code == 404


def test_a_trial_waits_for_no_run_and_changes_no_file(console, folder):
    def files():
        kept = (each for each in folder.rglob("*") if each.is_file())
        return {each: each.read_bytes() for each in kept if not each.name.startswith(("accounts", "audit"))}

    operator = console.signed_in("operator")
    with exclusive(folder / "var/run.lock", "a test"):
        before = files()
        asked = {"text": f'{HIGH}\noutput out = high to "high.csv"', "first": "2024-01-01", "last": "2024-01-02"}
        answer = operator.post("/api/rules/trials", json=asked).json()
        assert files() == before
    assert (answer["gives"], answer["total"], answer["customers_hidden"]) == ("results", 96, True)
    assert answer["rows"][0][0] == "2024-01-01T00:00:00+01:00"


def test_a_trial_is_refused_or_stopped_with_the_reason(console, monkeypatch):
    def ask(client=console.signed_in("operator"), **fields):  # noqa: B008
        answer = client.post("/api/rules/trials", json={"text": HIGH, "first": str(DAY)} | fields)
        return answer.status_code, answer.json()["detail"]

    assert ask(console.signed_in("viewer"))[0] == 403
    assert ask(text="source homes = flow of customers")[0] == 403
    status, detail = ask(text=f"\n{HIGH.replace('avg', 'agv')}")
    assert (status, detail[:17]) == (400, "line 2, column 17")
    assert "at most 31 days" in ask(last="2024-03-01")[1]
    assert "before the first" in ask(last="2024-01-01")[1]
    monkeypatch.setattr(api, "_SECONDS", 0.001)
    assert ask()[0] == 504
    monkeypatch.setattr(console.served, "trials", asyncio.Semaphore(0))
    assert ask()[0] == 429


def test_alerts_figures_and_where_to_keep_the_rule(folder):
    alerts = tried(folder, HIGH)
    assert (alerts.trial.gives, alerts.file, [row[2] for row in alerts.trial.rows]) == ("alerts", "rules.waves", ["F1"])
    figures = tried(folder, HIGH, results=True, most=5).trial
    assert (len(figures.rows), figures.total) == (5, 24)


def test_a_draft_may_mend_a_rule_of_the_site(folder):
    assert tried(folder, HIGH.replace("high", "typo")).trial.total == 1


def test_the_examples_that_are_rules_run(folder):
    rules = [each for each in examples(load_site(folder), DAY) if not each.text.startswith("SELECT")]
    found = {each.name: tried(folder, each.text) for each in rules}
    assert all(found[name].trial.total for name in ("frozen", "peak", "continuous"))
    assert found["continuous"].file == "rules/high-flow.rspql"


@pytest.mark.parametrize("stream", ["flow", "readings"])
def test_customers_readings_reach_only_those_with_the_right(folder, stream):
    def most(customers):
        return {row[2]: row[3] for row in tried(folder, EVERY_READING % (stream, ""), customers).trial.rows}

    assert most(customers=False).keys() == {"F1", "F2"}
    assert most(customers=True)["customer/3"] == 0.777


@pytest.mark.parametrize("text", ["source one = flow of house-7", "query most = max(watched) over 1 d"])
def test_a_rule_on_customers_needs_the_right(folder, text):
    with pytest.raises(NeedsCustomers):
        tried(folder, text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('query q from "rules/listed.rspql"', "line 1, column 14: a trial reads no file"),
        ("rules.waves", "line 1, column 1"),
        ("# nothing", "nothing to try"),
        ("disable losses", "nothing to try"),
        ("SELECT * { ?s ?p ?o }", "/sparql"),
        ("SELECT * {\n ?s ?p }", "line 2, column 8"),
        (EVERY_READING % ("flow", "SERVICE <urn:unlisted> { ?s ?p ?o }"), "does not list this endpoint"),
        (EVERY_READING.replace("FROM", "FROM <site.toml> FROM") % ("flow", ""), "reads no FROM graph"),
        ("query more = max(typo) over 1 d", "typo, which has failed"),
    ],
)
def test_a_mistake_is_told_with_its_place(folder, text, said):
    with pytest.raises(InputError) as raised:
        tried(folder, text)
    assert said in str(raised.value)
    assert os.fspath(folder) not in str(raised.value)


def test_a_site_that_has_never_run(tmp_path):
    with open_console(make_site(tmp_path)) as console:
        pages = [console.client().get(f"/rules{path}") for path in ("", "/changes", "/editor")]
        assert [page.status_code for page in pages] == [200] * 3
        assert "No day has been run yet" in pages[0].text
    with pytest.raises(InputError, match="waves run"):
        tried(tmp_path, HIGH)
