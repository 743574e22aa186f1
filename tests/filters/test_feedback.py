"""A faulty sensor is excluded from the next midnight and later readmitted. Each change can be undone."""

import json
import sqlite3

import pytest

from tests.sites import assert_same_results, deliver, make_site, results, run, text_of, town_flows
from waves.resources import SQL

RULES = """
alert frozen when range(flow) over 6 h every 1 h = 0
feedback set-aside = exclude sensor when frozen because "<frozen>" readmit after 1 d
alert any-flow when max(flow) over 1 d > 0
"""


def make_town(folder):
    """F2 sticks for a morning on the 1st, and from noon on the 2nd to noon on the 3rd. Cleaning trusts a zero."""
    flows = town_flows(last="2024-01-06")
    flows.loc["2024-01-01 02:00":"2024-01-01 11:00", "F2"] = 0.0
    flows.loc["2024-01-02 12:00":"2024-01-03 12:00", "F2"] = 0.0
    deliver(make_site(folder), flows)
    (folder / "rules.waves").write_text(RULES)
    return folder


@pytest.fixture
def town(tmp_path):
    run(make_town(tmp_path / "town"), "2024-01-01", "2024-01-06")
    return tmp_path / "town"


def unknown_days(town):
    inflows = results(town, "rule_net_inflow")
    return sorted(set(inflows[inflows["inflow_m3h"].isna()]["@start"].dt.tz_convert("Europe/Paris").dt.day))


def changes(cli, town):
    return json.loads(cli("rules", "changes", town, "--format", "json").out)


def test_exclusion_and_readmission(cli, town):
    assert unknown_days(town) == [3, 4]
    assert results(town, "rule_any_flow")["sensor"].str.endswith("F2").sum() == 4
    assert [
        (each["at"], each["action"], each["sensor"], each["reason"], each["state"]) for each in changes(cli, town)
    ] == [
        ("2024-01-03T00:00:00+01:00", "exclude", "F2", "<frozen>", "made"),
        ("2024-01-05T00:00:00+01:00", "readmit", "F2", "<frozen>", "made"),
    ]
    dated = "SELECT ?until { GRAPH ?g { <sensor/F2> waves:excludedBecause ?why } ?g waves:validUntil ?until }"
    assert "2024-01-04T23:00:00Z" in cli("sparql", town, dated).out
    tried = cli("rules", "try", town, "set-aside", "--day", "2024-01-01", "--to", "2024-01-06", "--format", "csv").out
    assert tried.splitlines()[1:] == ["F2,<frozen>,2024-01-03T00:00:00+01:00,2024-01-05T00:00:00+01:00"]


def test_a_day_at_a_time_gives_the_same_and_each_report_tells(town, tmp_path):
    daily = make_town(tmp_path / "daily")
    reports = [run(daily, f"2024-01-0{day}", slice="7h").report for day in range(1, 7)]
    assert_same_results(town, daily)
    told = [("F2 is excluded from" in text, "F2 is readmitted from" in text) for text in map(text_of, reports)]
    assert told == [(False, False), (True, False), (True, False), (False, True), (False, False), (False, False)]
    assert "&lt;frozen&gt;" in reports[1].read_text()


@pytest.mark.slow
def test_spark_gives_the_same(spark, town, tmp_path):
    streamed = make_town(tmp_path / "streamed")
    run(streamed, "2024-01-02", "2024-01-03", engine="spark")
    run(streamed, "2024-01-04", "2024-01-06")
    assert_same_results(town, streamed)


def test_each_change_can_be_undone_and_redone(cli, town):
    exclusion, readmission = (each["id"] for each in changes(cli, town))
    for command, change, days in [
        ("undo", exclusion, []),
        ("redo", exclusion, [3, 4]),
        ("undo", readmission, [3, 4, 5, 6]),
        ("redo", readmission, [3, 4]),
    ]:
        cli("rules", command, town, change.lower())
        report = text_of(run(town, "2024-01-06").report)
        assert unknown_days(town) == days
        assert ("1 sensor is excluded by a rule: F2" in report) == (6 in days)
        assert [each["id"] for each in changes(cli, town) if each["state"] == "undone"] == (
            [] if command == "redo" else [exclusion, readmission] if change == exclusion else [change]
        )
    assert "there is no change" in cli("rules", "undo", town, "C-0", code=2).err


@pytest.mark.parametrize("typo", [("range", "rnage"), ("feedback", "feedbak"), ("after", "afer")])
def test_an_exclusion_stands_while_its_rule_is_broken(cli, tmp_path, typo):
    run(make_town(tmp_path), "2024-01-01", "2024-01-02")
    (tmp_path / "rules.waves").write_text(RULES.replace(*typo))
    assert "excluded by a rule: F2" in text_of(run(tmp_path, "2024-01-03", "2024-01-05").report)
    assert [each["action"] for each in changes(cli, tmp_path)] == ["exclude"]
    (tmp_path / "rules.waves").write_text(RULES)
    assert "F2 is readmitted" in text_of(run(tmp_path, "2024-01-06").report)
    assert unknown_days(tmp_path) == [3, 4, 5, 6]


def test_a_check_that_reads_a_query_still_sees_the_sensor_recover(tmp_path):
    indirect = "query swing = range(flow) over 6 h every 1 h\nalert frozen when max(swing) over 1 h = 0"
    (make_town(tmp_path) / "rules.waves").write_text(RULES.replace(RULES.split("\n")[1], indirect))
    run(tmp_path, "2024-01-01", "2024-01-06")
    assert unknown_days(tmp_path) == [3, 4]


def test_a_sensor_that_the_rule_no_longer_checks_is_let_go(tmp_path):
    run(make_town(tmp_path), "2024-01-01", "2024-01-02")
    (tmp_path / "rules.waves").write_text(RULES.replace("range(flow)", "range(one)") + "source one = flow of F1")
    report = text_of(run(tmp_path, "2024-01-03", "2024-01-04").report)
    assert unknown_days(tmp_path) == [3]
    assert "frozen" not in report


def test_a_corrected_export_withdraws_the_change(cli, town):
    deliver(town, town_flows(last="2024-01-06"), "fixed.csv")
    run(town, "2024-01-06")
    assert unknown_days(town) == []
    assert [each["state"] for each in changes(cli, town)] == ["withdrawn"] * 2


def test_a_journal_of_format_1_is_migrated(cli, tmp_path):
    (make_town(tmp_path) / "var").mkdir()
    with sqlite3.connect(tmp_path / "var/journal.sqlite") as journal:
        journal.executescript((SQL / "migrations/journal/001_create.sql").read_text() + "PRAGMA user_version = 1;")
        journal.execute("INSERT INTO missed_deadlines VALUES ('2024-01-02', 1704268800000000)")
    assert "missed its 09:00 deadline" in text_of(run(tmp_path, "2024-01-02").report)
    assert len(changes(cli, tmp_path)) == 1


def test_a_rule_on_health_sees_the_readings_that_cleaning_suspects(cli, tmp_path):
    flows = town_flows(last="2024-01-03")
    flows.loc["2024-01-02 08:00":, "F2"] = 20.0
    deliver(make_site(tmp_path), flows)
    (tmp_path / "rules.waves").write_text(
        RULES.replace("= 0\n", "= 0 and count(flow) over 6 h every 1 h > 5\n", 1)
        + "alert silent as sensor_fault when count(flow) over 3 h = 0"
    )
    run(tmp_path, "2024-01-02", "2024-01-03")
    assert [(each["at"][:10], each["action"]) for each in changes(cli, tmp_path)] == [("2024-01-03", "exclude")]
    assert not results(tmp_path, "rule_silent")["breached"].any()
