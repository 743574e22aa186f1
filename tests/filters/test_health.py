"""The built-in rules on health, from exports to alerts."""

import shutil

import numpy as np
import pytest

import waves
from tests.sites import alerts, deliver, demand, make_site, results, run, text_of, town_flows
from waves.filters import build_graph
from waves.lake import Days, open_lake
from waves.language import Language

BODY = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }
F3 = { measures = "flow", unit = "m3/h", max = 500 }
changes = { measures = "level", unit = "m", hold = "12 h" }
P1 = { measures = "pressure", unit = "bar", max_bar = 6 }
P2 = { measures = "pressure", unit = "bar" }
P3 = { measures = "pressure", unit = "bar" }
CL1 = { measures = "chlorine", unit = "mg/L" }
CL2 = { measures = "chlorine", unit = "mg/L" }
TE1 = { measures = "temperature", unit = "degC" }
TE2 = { measures = "temperature", unit = "degC" }
Dupont = { measures = "index", unit = "L", customer = true, sector = "South" }
Martin = { measures = "index", unit = "L", customer = true }
Durand = { measures = "index", unit = "L", customer = true }
Petit = { measures = "flow", unit = "m3/h", customer = true }

[sectors]
North = { in = ["F1"], out = ["F2"] }
South = { in = ["F2"] }
"""
DAYS = "--day", "2024-01-17", "--to", "2024-01-24"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    table = town_flows(last="2024-01-26", burst="2024-01-25 03:00", step="20min")
    table.loc["2024-01-17 09:20":"2024-01-17 20:20", "F2"] = 0
    table.loc["2024-01-20 03:00":"2024-01-20 20:00", "F2"] = table["F2"]["2024-01-20 03:00"]
    table.loc["2024-01-23 09:00":"2024-01-23 20:00", "F2"] *= -1
    table["F3"] = demand(table.index, 30, 3)
    table.loc["2024-01-20 09:00":"2024-01-20 20:00", "F3"] += 600
    table["changes"] = demand(table.index, 3, 4).where(table.index.hour % 11 == 3)
    steady = {"P1": 5, "P2": 7.5, "P3": 7.5, "CL1": 0.3, "CL2": 0.3, "TE1": 20, "TE2": 20}
    table = table.assign(**{name: float(value) for name, value in steady.items()})
    table.loc["2024-01-20 10:00":"2024-01-20 12:00", list(steady)] = 6.5, 9.9, 10.5, 0.05, 0.11, 26, 24.9
    table.loc["2024-01-23 10:00":"2024-01-23 12:00", ["CL1", "CL2"]] = 5.5, 4.9
    use = np.where((table.index.hour >= 7) & (table.index.hour < 22), 7, 0)
    since = table.index >= "2024-01-20 13:00"
    # The dial shows whole litres, so two readings in three show none of this leak.
    table["Dupont"] = np.floor(1000 + np.cumsum(use + 0.4 * since))
    table["Martin"] = 1000 + np.cumsum(use + 40 * since)
    table["Martin"] = table["Martin"].where((table.index.hour == 0) & (table.index.minute == 0))
    table["Durand"] = 1000 + np.cumsum(use)
    table["Petit"] = 0.003 * use + 0.01 * since
    folder = make_site(tmp_path_factory.mktemp("health"), BODY)
    deliver(folder, table)
    run(folder, "2024-01-26")
    return folder


def told(site, kind):
    with open_lake(waves.load_site(site)) as lake:
        say = Language("en", lake.site.calendar)
        return [(each, say.evidence(each.evidence)) for each, _ in Days(lake).alerts() if each.kind == kind]


def test_a_faulty_meter_raises_a_fault_and_not_a_leak(site):
    found = [each for each in alerts(site) if each["kind"] in ("sensor_fault", "burst", "leak", "transfer")]
    assert [(each["kind"], each["sensor"] or each["sector"], each["detected_at"].day) for each in found] == [
        ("sensor_fault", "F2", 17),
        ("sensor_fault", "F2", 20),
        ("sensor_fault", "F3", 20),
        ("sensor_fault", "F2", 23),
        ("burst", "North", 25),
    ]
    for (_, words), cause in zip(told(site, "sensor_fault"), ["zero", "exactly", "range", "backwards"], strict=True):
        assert cause in words
    hours = results(site, "evidence_losses", "2024-01-17", "2024-01-17")
    assert hours["measured_m3h"].isna().groupby(hours["sector"]).sum().to_dict() == {"North": 12, "South": 12}


def test_pressure_and_quality_past_their_limits(site):
    assert [(each.sensor, words) for kind in ("pressure", "water_quality") for each, words in told(site, kind)] == [
        ("P1", "It reached 6.5 bar at 20 Jan 2024, 10:15, above its limit of 6.0 bar."),
        ("P3", "It reached 10.5 bar at 20 Jan 2024, 10:15, above its limit of 10.0 bar."),
        ("TE1", "It reached 26.0 °C at 20 Jan 2024, 11:00, above its limit of 25.0 °C."),
        ("CL1", "It fell to 0.05 mg/L at 20 Jan 2024, 11:00, below its limit of 0.10 mg/L."),
        ("CL1", "It reached 5.5 mg/L at 23 Jan 2024, 11:00, above its limit of 5.0 mg/L."),
    ]


def test_customers_leaks_name_no_customer_and_keep_no_hour(site):
    found = sorted((each for each, _ in told(site, "customer_leak")), key=lambda each: each.flow_m3h)
    assert [each.flow_m3h for each in found] == pytest.approx([0.001, 0.01, 0.12], rel=0.05)
    assert [each.sector for each in found] == ["South", None, None]
    assert all(each.sensor.startswith("customer/") for each in found)
    assert not results(site, "rule_sensor_hours")["sensor"].str.contains("customer").any()
    assert len(results(site, "rule_customer_days")) <= 4 * 26


@pytest.mark.parametrize(
    ("language", "words"),
    [
        (
            "en",
            ["1 water quality alert 3 customer leaks 1 sensor fault", "5.5 mg/L", "quietest hour", "read backwards"],
        ),
        ("fr", ["Défaut de capteur en F2", "5,5 mg/L", "son heure la plus calme", "Il compte à l’envers"]),
    ],
)
def test_the_report_tells_each_in_a_sentence(site, cli, tmp_path, language, words):
    settings = shutil.copytree(site, tmp_path / "site") / "site.toml"
    settings.write_text(f'language = "{language}"\n{settings.read_text()}')
    report = text_of(settings.parent / cli("report", settings.parent, "--day", "2024-01-23").out.strip())
    assert [each for each in words if each not in report] == []
    assert "Dupont" not in report


def test_trying_the_detector_of_losses_gates_it_and_shows_only_its_alerts(site, cli):
    assert cli("rules", "try", site, "losses", *DAYS, "--format", "csv").out.count("\n") == 1
    assert (
        "North"
        in cli("rules", "try", site, "detector bare = losses on net-inflow", "--day", "2024-01-01", *DAYS[2:]).out
    )
    assert cli("rules", "try", site, "faults", *DAYS).out.count("sensor_fault") == 4
    assert '"faults" -> "losses"' in cli("rules", "graph", site, "--format", "dot").out


def graph_with(site, folder, rules):
    shutil.copy(site / "site.toml", make_site(folder))
    (folder / "rules.waves").write_text(rules)
    with open_lake(waves.load_site(folder)) as lake:
        return build_graph(lake.site, lake.knowledge)


@pytest.mark.parametrize(
    ("rules", "gate", "failure"),
    [
        ("disable faults", None, ""),
        ("detector faults = faults on net-inflow", "faults", "CONSTRUCT what sensor-hours does"),
        ("query sensor-hours = avg(flow) over 1 h", "faults", "CONSTRUCT what sensor-hours does"),
        ("detector losses = losses on net-inflow unless low-pressure", "faults", "is not a detector of faults"),
        ("detector mine = faults on nothing\ndetector losses = losses on net-inflow unless mine", None, '"nothing"'),
    ],
)
def test_losses_are_looked_for_whatever_becomes_of_the_gate(site, tmp_path, rules, gate, failure):
    graph = graph_with(site, tmp_path, rules)
    (losses,) = (watch for watch in graph.watches if watch.detector.name == "losses")
    assert (losses.gate and losses.gate.faults) == gate
    assert [failure in str(error) for _, error in graph.failures] == [True] * bool(failure)
    assert ("sensor-hours" in graph.rules) == (rules != "disable faults")


def test_rules_on_sensors_that_a_site_lacks_cost_nothing(tmp_path):
    with open_lake(waves.load_site(make_site(tmp_path))) as lake:
        graph = build_graph(lake.site, lake.knowledge)
    assert {name for name, rule in graph.rules.items() if not rule.plan.empty} == {
        *("net-inflow", "night-flow", "sensor-hours")
    }
    noon = 19_723 * 86_400_000_000 + 43_200_000_000
    assert graph.reach("readings", noon) == noon - 3_600_000_000
