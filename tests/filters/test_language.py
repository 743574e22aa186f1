"""The filter language: what it accepts, how it refuses, and `waves rules`."""

import json
import random

import pytest

import waves
from tests.sites import WORKS, alerts, deliver, make_site, results, run, works_readings
from waves.engines.duckdb import DuckDBBackend
from waves.filters import build_graph
from waves.filters.language.parse import parse_statements
from waves.lake.store import knowledge_without_lake

LOW = "alert low when avg(pressure) over 15 min < 2 bar"
MISTAKES = [
    (f"{LOW}\n{LOW}", "2, column 7", 'already taken, in rules.waves, line 1. Choose another, such as "low-2"'),
    ("query a = avg(b) over 1 h\nquery b = avg(a) over 1 h", "2, column 15", "in a circle: a → b → a"),
    (LOW.replace("(pressure", "(presure"), "1, column 20", 'Did you mean "pressure"'),
    (LOW.replace("(pressure", "(P1"), "1, column 20", "source my-meter = pressure of P1"),
    (LOW.replace("bar", "m3/h"), "1, column 46", '"m3/h" is not a unit of pressure. Did you mean "bar"'),
    (LOW.replace(" bar", ""), "1, column 44", 'Did you mean "2 bar"'),
    (LOW.replace("avg", "count"), "1, column 48", 'Remove "bar"'),
    (LOW.replace("2 bar", "2,5 bar"), "1, column 44", "Write 2.5 or 25"),
    (LOW.replace("alert", "alrt"), "1, column 1", 'Did you mean "alert"'),
    (LOW.replace("avg", "avrg"), "1, column 16", 'Did you mean "avg"'),
    (LOW.replace("min", "months"), "1, column 35", "is not a duration"),
    (LOW.replace("15 min", "90 d"), "1, column 35", "from 1 min to 31 d"),
    (LOW.replace("15 min", "30 d every 1 min"), "1, column 40", "Lengthen the step"),
    (LOW.replace(" < 2 bar", ""), "1, column 41", "ends too early"),
    (LOW + " per sensr", "1, column 54", 'Did you mean "sensor"'),
    (LOW.replace("when", "as presure when"), "1, column 14", 'Did you mean "pressure"'),
    (LOW + " or max(flow) over 1 h > 0", "1, column 50", "one alert for each condition"),
    (LOW + " between 02:00 and 02:10", "1, column 20", "does not fit between these hours"),
    ("alert a when avg(net-inflow) over 1 h > 0 per sensor", "1, column 18", 'Write "per sector"'),
    ("alert a when avg(flow) over 1 h < min_bar else 1 L/s", "1, column 35", "a pressure sensor's own limit"),
    ("source flow = flow", "1, column 8", "belongs to the readings"),
    ("source a = flow of F1, F22", "1, column 24", 'Did you mean "F2"'),
    ("source a = flow of P1", "1, column 20", "P1 measures pressure, not flow"),
    ("source a = pressure in sector Nord", "1, column 31", 'Did you mean "North"'),
    ("source a = pressure in sector South", "1, column 12", "this source would be empty"),
    ("sampler a = 150% of flow", "1, column 13", "at most 100%"),
    ("sampler a = reservoir 0 of flow every 1 h", "1, column 13", "from 1 to 100,000"),
    ("sampler a = chain 2 of flow over 0 readings every 1 h", "1, column 13", "at least 1 reading"),
    ("summary a = net-inflow every 1 d", "1, column 13", "not a measure or a source"),
    ("clusters a = flow into 2", "1, column 14", "summary hourly = flow every 1 h"),
    ("clusters a = night-flow", "1, column 14", "a figure each hour"),
    ("clusters a = net-inflow over 31 d seed 1", "1, column 30", "7 to 30 whole days"),
    ('query a from "none.rspql"', "1, column 14", "there is no file"),
    ("detector d = losses on night-flow", "1, column 24", "CONSTRUCT waves:inflow"),
    ('output o = net-inflow to "../x.csv"', "1, column 26", "without a folder"),
    ('output o = net-inflow to "a.csv"\noutput p = net-inflow to "A.csv"', "2, column 26", "already writes"),
    ("feedback f = exclude sensor when net-inflow", "1, column 34", "checks no sensor"),
    ("disable net-inflow", "1, column 9", "faults, losses, customer-leaks, low-pressure"),
    ("source net-inflow = flow", "1, column 8", "only one of its own kind replaces it"),
    (LOW.replace("low", "losses"), "1, column 7", 'such as "my-losses"'),
    (LOW.replace("bar", "pis"), "1, column 46", 'Did you mean "psi"'),
    ("alert a when avg(flow) over 1 h > 0 per sector", "1, column 18", "no sensor of flow has a `sector`"),
    (LOW + "\nand max(flow) over 1 h > 0", "2, column 9", "no sensor has all of these figures"),
    ("source a = flow of F1\nsource b = a of F2", "2, column 17", "F2 is not in a"),
    ("query a = avg(flow) over 2 h every 1 h between 02:30 and 04:30", "1, column 15", 'Write "every 30 min"'),
    ("query a = sum(flow) over 1 d", "1, column 11", "depends on how often it is read"),
    ("alert Ωmega when", "1, column 7", "cannot be a name"),
]


def graph_of(folder, text):
    (make_site(folder, WORKS) / "rules.waves").write_text(text, encoding="utf-8")
    site = waves.load_site(folder)
    return build_graph(site, knowledge_without_lake(site))


@pytest.mark.parametrize(("text", "place", "message"), MISTAKES, ids=[each[2] for each in MISTAKES])
def test_a_mistake_has_a_line_a_column_and_a_remedy(cli, tmp_path, text, place, message):
    (make_site(tmp_path, WORKS) / "rules.waves").write_text(text, encoding="utf-8")
    errors = cli("rules", "check", tmp_path, code=2).err.splitlines()
    assert [error for error in errors if f"rules.waves, line {place}: " in error and message in error], errors


@pytest.mark.parametrize(
    "text",
    [
        "ALERT Low WHEN AVG( Pressure ) OVER 15min<2bar PER SENSOR  # why\r\n",
        "\n  alert low\n    when avg(pressure) over PT15M\n    < 200 kPa\n",
        "alert low as pressure when avg(pressure) over 900 s every 0.25 h < 2000 mbar",
        "alert low when mean(pressure) over 15 min\n< .2E3 kPa\nper sensor",
    ],
)
def test_ways_to_write_one_rule(tmp_path, text):
    assert graph_of(tmp_path, text).rules["low"].text == graph_of(tmp_path, LOW).rules["low"].text


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("alert a when max(temperature) over 1 h > 68 °F", "2e1"),
        ("query swing = range(temperature) over 1 h\nalert a when max(swing) over 1 h > 9 °F", "5e0"),
        ("alert a when sum(net-inflow) over 1 d > 3000 L", "3e0"),
    ],
)
def test_a_limit_is_converted(tmp_path, text, limit):
    assert f"BIND ({limit} AS ?limit1)" in graph_of(tmp_path, text).rules["a"].text


def test_an_alert_named_after_its_measure_can_be_read_under_that_name(cli, tmp_path):
    text = 'alert pressure when avg(pressure) over 15 min < 2 bar per sensor\noutput o = pressure to "p.csv"\n'
    graph_of(tmp_path, text + "feedback f = exclude when pressure\nquery c = avg(chlorine) over 1 h")
    assert "line 4, column 15: c checks nothing" in cli("rules", "check", tmp_path).err


def test_garbled_statements_get_an_error_and_never_a_crash(tmp_path):
    rng, words = random.Random(0), " ".join(text for text, *_ in MISTAKES).split()
    for _ in range(3000):
        parts = rng.choice(MISTAKES)[0].split(" ")
        parts[rng.randrange(len(parts))] = rng.choice([*words, '"', "²", "1e999", "9" * 50, "\x00", "-", "1.2.3", ""])
        for found in parse_statements(" ".join(parts[: rng.randint(1, 14)]), tmp_path):
            assert not isinstance(found, tuple) or found[1].column


def test_a_file_past_the_limit_is_refused(tmp_path):
    ((_, error),) = graph_of(tmp_path, "disable losses\n" * 501).failures
    assert "more than 500 statements" in str(error)


@pytest.fixture
def works(tmp_path):
    deliver(make_site(tmp_path, WORKS), works_readings("2024-01-01", "2024-01-03"))
    return tmp_path


def test_a_site_replaces_or_disables_a_built_in_rule(works):
    (works / "rules.waves").write_text("disable losses\nalert low-pressure when avg(pressure) over 1 h < 2.9 bar")
    run(works, "2024-01-02")
    assert [(each["kind"], each["sensor"]) for each in alerts(works)] == [("pressure", "P1")]
    assert results(works, "state_losses").empty


def test_a_count_of_a_query_looks_for_that_querys_sensors(works):
    (works / "rules.waves").write_text("query q = avg(pressure) over 1 h\nquery n = count(q) over 1 d")
    run(works, "2024-01-02")
    assert [each[-2:] for each in results(works, "rule_n", "2024-01-02")["sensor"]] == ["P1", "P2"]


def test_what_rules_have_in_common_is_computed_once(works, monkeypatch):
    statements, run_sql = [], DuckDBBackend.run
    monkeypatch.setattr(
        DuckDBBackend, "run", lambda self, sql, tables: statements.append(sql) or run_sql(self, sql, tables)
    )
    (works / "rules.waves").write_text(f"{LOW.replace('2 bar', '2.9 bar')}\nquery mean = avg(pressure) over 15 min")
    assert run(works, "2024-01-01").micro_batches == 1
    assert sum("measures = 'pressure'" in sql for sql in statements) == 1
    means = [results(works, f"rule_{name}")["value1"] for name in ("low", "mean", "low_pressure")]
    assert len(means[0]) == 2 * 72
    assert means[0].equals(means[1])
    assert means[0].equals(means[2])


def test_list_draw_and_show(cli, works):
    (works / "rules.waves").write_text(
        f"source north = pressure in sector North\n{LOW}\nfeedback out = exclude when low"
    )
    listed = {row["name"]: row for row in json.loads(cli("rules", works, "--format", "json").out)}
    assert listed["low"] == {
        "name": "low",
        "kind": "alert",
        "reads": "pressure",
        "path": "compiled, shared with low-pressure, high-pressure",
        "defined": "rules.waves, line 2",
    }
    assert listed["losses"]["defined"] == "built in"
    assert "└─ low (alert)\n   └─ out (feedback)" in cli("rules", "graph", works).out
    assert '"net-inflow" -> "losses";' in cli("rules", "graph", works, "--format", "dot").out
    assert "n_pressure --> n_north" in cli("rules", "graph", works, "--format", "mermaid").out

    (works / "copy.rspql").write_text(cli("rules", "show", works, "low").out)
    assert cli("explain", works / "copy.rspql", "--site", works).out.startswith("Path: compiled")


def test_trying_a_rule_changes_nothing(cli, works):
    def files():
        return {file: file.read_bytes() for file in works.rglob("*") if file.is_file()}

    def tried(rule, *options):
        before = files()
        printed = cli(
            "rules", "try", works, rule, "--day", "2024-01-02", "--to", "2024-01-03", "--format", "json", *options
        )
        assert files() == before
        return json.loads(printed.out)

    statement = "alert high when avg(net-inflow) over 3 h every 1 h > 60 m3/h"
    assert [(each["sector"], each["detected_at"][:10]) for each in tried(statement)] == [("North", "2024-01-02")]
    assert not (works / "var").exists()
    run(works, "2024-01-01", "2024-01-03")
    assert len(tried(statement)) == 1
    assert len(tried(statement, "--results")) == 48 * 3
    assert tried("losses") == []
    (works / "rules.waves").write_text(statement)
    run(works, "2024-01-01", "2024-01-03")
    assert tried(statement.replace("60", "600")) == []
    assert 'Did you mean "low-pressure"' in cli("rules", "try", works, "low-presure", code=2).err
    assert "column 16" in cli("rules", "try", works, LOW.replace("avg", "median"), code=2).err


def test_outputs_keep_names_as_text(works):
    (works / "site.toml").write_text((works / "site.toml").read_text().replace("South", '"=1+1"'))
    outputs = (f'output {kind} = night-flow to "night.{kind}"' for kind in ("csv", "jsonl", "nq"))
    (works / "rules.waves").write_text("\n".join(outputs))
    run(works, "2024-01-02")
    folder = works / "var/outputs/2024-01-02"
    assert ",'=1+1," in (folder / "night.csv").read_text()
    assert len(json.loads((folder / "night.jsonl").read_text())["bindings"]) == 3
    assert (folder / "night.nq").read_text().count("#nightFlow>") == 3

    before = (folder / "night.csv").read_text()
    deliver(works, works_readings("2024-01-01", "2024-01-03", burst="2024-01-02"), "fixed.csv")
    run(works, "2024-01-03")
    assert (folder / "night.csv").read_text() != before
