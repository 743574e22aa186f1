"""One failing rule does not stop the others, and the report names it."""

import subprocess
from pathlib import Path

import pytest

from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import COMMAND, alerts, deliver, make_site, results, run, text_of, town_flows

HIGH = "alert high when avg(flow) over 1 h > 35 m3/h\n"
WRONG_TYPE = f"""{PROLOGUE}
    CONSTRUCT {{ [] a waves:Check ; waves:sensor ?sensor ; waves:value ?hash }}
    FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT12H]
    WHERE {{ WINDOW <w> {{ [] sosa:madeBySensor ?sensor }} BIND (MD5(STR(?sensor)) AS ?hash) }}"""


@pytest.fixture
def town(tmp_path):
    deliver(make_site(tmp_path), town_flows(last="2024-01-05"))
    (tmp_path / "rules").mkdir()
    return tmp_path


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_the_others_run(request, town, engine):
    if engine == "spark":
        request.getfixturevalue("spark")
    (town / "rules/hashes.rspql").write_text(WRONG_TYPE)
    (town / "rules.waves").write_text(
        f"query typo = avg(<b>) over 1 h\n{HIGH}query a = max(typo) over 1 h\nquery b = max(hashes) over 1 d"
    )
    report = run(town, "2024-01-02", engine=engine, slice="1d").report
    text = text_of(report)
    assert "4 rules did not run, so what they watch was not checked: typo, a, hashes, b." in text
    assert 'typo: rules.waves, line 1, column 18: expected a source, not "<".' in text
    assert "hashes: rules/hashes.rspql: waves:value must be a number, not a string." in text
    assert "b: it reads hashes, which has failed." in text
    assert [(each["kind"], each["sensor"]) for each in alerts(town)] == [("rule", "F1")]


def test_a_failure_in_a_range_costs_only_its_day(town):
    value = "IF(DAY(waves:localTime(waves:windowStart())) = 2, MD5(STR(?sensor)), 1)"
    (town / "rules/odd.rspql").write_text(WRONG_TYPE.replace("MD5(STR(?sensor))", value))
    assert "did not run" not in text_of(run(town, "2024-01-01", "2024-01-05").report)
    assert len(results(town, "rule_odd", "2024-01-04", "2024-01-05")) > 0


def test_no_message_in_the_report_spells_a_customers_id(town):
    meter = 'Dupont-12 = { measures = "volume", unit = "L", customer = true }\n[sectors]'
    (town / "site.toml").write_text((town / "site.toml").read_text().replace("[sectors]", meter))
    (town / "rules.waves").write_text(
        "source a = volume of Dupont-1\nsource b = flow of Dupont-12\nquery c = max(Dupont-12) over 1 d"
    )
    report = text_of(run(town, "2024-01-01").report)
    assert "3 rules did not run" in report
    assert "dupont" not in report.lower()


def test_the_built_in_rule_runs_where_its_replacement_is_broken(town):
    (town / "rules/net-inflow.rspql").write_text(WRONG_TYPE.replace("a waves:Check ;", ""))
    assert "CONSTRUCT waves:inflow" in text_of(run(town, "2024-01-01").report)
    assert results(town, "rule_net_inflow")["inflow_m3h"].notna().sum() == 48


def test_an_alert_outlasts_the_days_on_which_its_rule_was_broken(town):
    for day, text in enumerate([HIGH, HIGH.replace("m3/h", "bar"), HIGH.replace(">", ""), HIGH], start=1):
        (town / "rules.waves").write_text(text)
        report = text_of(run(town, f"2024-01-0{day}").report)
        assert "Rule high at F1" in report
        assert ("did not run" in report) == (text != HIGH)
        assert [(each["detected_at"].day, each["ended_at"]) for each in alerts(town)] == [(1, None)]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "spark"])
@pytest.mark.parametrize(
    "test",
    ["?v0 + ?v1 + ?v2 + ?v3 + ?v4 + ?v5 + ?v6 < 0", "MD5(STR(?v0 + ?v1 + ?v2 + ?v3 + ?v4 + ?v5 + ?v6)) = ''"],
    ids=["compiled", "general"],
)
def test_a_rule_that_would_never_end_is_stopped_once(town, engine, test):
    patterns = " ".join(f"[] sosa:hasSimpleResult ?v{n} ." for n in range(7))
    (town / "rules/endless.rspql").write_text(f"""{PROLOGUE} SELECT (COUNT(*) AS ?n)
        FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D STEP PT6H]
        {{ WINDOW <w> {{ {patterns} }} FILTER ({test}) }}""")
    with (town / "site.toml").open("a") as settings:
        settings.write('[schedule]\nrule_timeout = "3s"')
    command = [COMMAND, "run", town, "--day", "2024-01-01", "--engine", engine, "--slice", "6h"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert "endless: it was stopped after 3 s." in text_of(Path(done.stdout.strip()))
    assert len(results(town, "rule_net_inflow")) == 48
