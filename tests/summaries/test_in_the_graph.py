"""The statements, and the commands that must agree with them."""

import io
import json
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

import waves
from tests.sites import alerts, assert_same_results, deliver, make_site, results, run, town_flows
from waves.engines import load_engine
from waves.filters import build_graph
from waves.lake import open_lake
from waves.replay.trial import try_days

BODY = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }
H1 = { measures = "flow", unit = "m3/h", customer = true }

[sectors]
North = { in = ["F1"], out = ["F2"] }
"""
SAMPLERS = {
    "some": ("30% of flow seed 7", "--uniform 30% --seed 7"),
    "thin": ("first of flow every 2 h", "--first --every 2h"),
    "pool": ("reservoir 5 of flow every 1 d seed 7", "--reservoir 5 --seed 7"),
    "recent": ("chain 3 of flow over 5 h every 2 h seed 7", "--chain 3 --over 5h --every 2h --seed 7"),
    "latest": ("chain 2 of flow over 9 readings within 6 h every 1 d", "--chain 2 --last 9 --over 6h"),
}
SUMMARIES = "".join(f"sampler {name} = {statement}\n" for name, (statement, _) in SAMPLERS.items()) + (
    """
summary hourly = flow every 1 h
summary daily = flow every 1 d
clusters shapes = hourly over 8 d seed 3
"""
)
READERS = """
clusters sectors = net-inflow into 1
alert odd-day when max(shapes) over 1 d > 5 m3/h
query mean = avg(flow) over 1 h
query estimate = avg(pool) over 1 d
query early = count(pool) over 1 h
query peak = max(hourly) over 1 d
output as-graph = recent to "recent.nq"
"""
WRITTEN = [*SAMPLERS, "hourly", "daily", "shapes"]
DRAWS = """PREFIX sosa: <http://www.w3.org/ns/sosa/>
SELECT (COUNT(*) AS ?n) FROM NAMED WINDOW <w> ON <stream/S-recent> [RANGE PT2H STEP PT2H]
WHERE { WINDOW <w> { [] sosa:madeBySensor ?sensor ; sosa:resultTime ?time } }"""
FIRST, DAY, LAST = "2024-10-18", "2024-10-27", "2024-10-28"


def town(folder, rules):
    """Its readings are uneven, the clocks go back on DAY, and F1 then carries 10 m3/h more."""
    table = town_flows(FIRST, LAST, burst=DAY, step="10min")
    table = table[(table.index.minute == 0) | (np.random.default_rng(0).random(len(table)) < 0.5)]
    deliver(make_site(folder, BODY), table.assign(H1=table["F2"] / 100))
    (folder / "rules.waves").write_text(rules)
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    outputs = "".join(f'output {name}-out = {name} to "{name}.csv"\n' for name in WRITTEN)
    folder = town(tmp_path_factory.mktemp("summaries"), SUMMARIES + READERS + outputs)
    (folder / "rules").mkdir()
    (folder / "rules/draws.rspql").write_text(DRAWS)
    run(folder, DAY, LAST)
    return folder


def both(cli, site, name, command):
    """What the graph wrote for DAY, and what the command gives for the whole export."""
    verb, *options = command.split()
    printed = pd.read_csv(io.StringIO(cli(verb, site, site / "inbox/export.csv", *options).out))
    written = pd.read_csv(site / "var/outputs" / DAY / f"{name}.csv")
    assert set(written["sensor"]) == {"F1", "F2"}
    return written, printed[printed["sensor"].isin(["F1", "F2"])]


def assert_same(one, other, columns):
    one, other = (each[columns].sort_values(columns, ignore_index=True) for each in (one, other))
    pd.testing.assert_frame_equal(one, other, rtol=1e-9)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_seed_keeps_the_same_readings_on_the_command_line(cli, site, name):
    written, printed = both(cli, site, name, f"sample {SAMPLERS[name][1]}")
    is_chain = "draw" in printed
    of_day = printed["window_end"].isin(written["window_end"]) if is_chain else printed["time"].str.startswith(DAY)
    assert_same(written, printed[of_day], ["window_end", "draw"] * is_chain + ["sensor", "time", "value", "unit"])


@pytest.mark.parametrize(("name", "every", "rows"), [("hourly", "1h", 50), ("daily", "1d", 2)])
def test_the_command_gives_the_same_buckets(cli, site, name, every, rows):
    written, printed = both(cli, site, name, f"summarise --every {every}")
    written = written.rename(columns={"window_start": "start", "window_end": "end"})
    assert len(written) == rows
    assert_same(written, printed[printed["start"].str.startswith(DAY)], list(printed))


def test_the_command_gives_the_same_clusters_and_an_alert_reads_them(cli, site):
    written, printed = both(cli, site, "shapes", "cluster --over 8d --seed 3")
    assert_same(written, printed[printed["day"] == DAY], ["sensor", "day", "cluster", "clusters", "distance"])
    assert [(each["sensor"], each["started_at"].day) for each in alerts(site) if each["kind"] == "rule"] == [("F1", 27)]
    assert list(results(site, "rule_sectors")["distance"] > 5) == [False, False, True, True]


def test_a_one_line_mean_is_the_buckets_and_is_weighted_by_time(site):
    means, buckets = results(site, "rule_mean"), results(site, "rule_hourly")
    np.testing.assert_allclose(means["value1"], buckets["mean"], rtol=1e-12)
    drawn = results(site, "rule_pool", DAY, DAY).groupby("sensor")[["value", "duration"]]
    expected = drawn.apply(lambda rows: np.average(rows["value"], weights=rows["duration"]))
    np.testing.assert_allclose(results(site, "rule_estimate", DAY, DAY)["value1"], expected)
    assert not np.allclose(expected, drawn.mean()["value"])


def test_a_sample_is_seen_only_once_its_window_has_closed(site):
    assert list(results(site, "rule_early", DAY, DAY)["value1"]) == [0] * 48 + [5] * 2
    assert set(results(site, "rule_draws", DAY, DAY)["n"]) == {6}
    assert (site / "var/outputs" / DAY / "recent.nq").read_text().count("#draw>") == 6 * 12


def test_slices_and_the_grouping_of_days_change_nothing(site, tmp_path):
    other = shutil.copytree(site, tmp_path / "other")
    run(other, DAY, slice="790min")
    run(other, LAST)
    assert_same_results(site, other)


def test_spark_gives_what_duckdb_gives(spark, site):
    names, day = ("some", "pool", "recent", "latest", "hourly", "daily", "shapes", "estimate"), date.fromisoformat(DAY)
    with open_lake(waves.load_site(site)) as lake:
        graph = build_graph(lake.site, lake.knowledge).only(*names)
        ((_, step),) = try_days(lake, graph, day, day, load_engine("spark"))
    for name in names:
        found, expected = step.results[f"rule_{name}"].to_pandas(), results(site, f"rule_{name}", DAY, DAY)
        assert len(found)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-9, obj=name)


def test_the_output_keeps_the_inputs_form(cli, site, tmp_path):
    file = tmp_path / "french.csv"
    file.write_text("date;F1\n15/01/2024 00:00;1,5\n15/01/2024 00:30;2,5\n15/01/2024 01:00;2,5\n")
    assert cli("summarise", site, file).out.splitlines()[1].endswith(";1,5;2,5;0,5;;m3/h")
    cli("sample", site, file, "--reservoir", 9, "--out", tmp_path / "all.csv")
    assert cli("read", site, tmp_path / "all.csv").out == cli("read", site, file).out
    none = cli("cluster", site, file, "--format", "json")
    assert (json.loads(none.out), "No clusters for F1" in none.err) == ([], True)


@pytest.mark.parametrize("command", ["sample --chain 2 --last 3", "cluster --profiles"])
def test_an_export_of_unknown_tags_gives_a_header(cli, site, tmp_path, command):
    (tmp_path / "other.csv").write_text("time,X9\n2024-01-15 00:00,1\n")
    verb, *options = command.split()
    printed = cli(verb, site, tmp_path / "other.csv", *options)
    assert (len(printed.out.splitlines()), "X9" in printed.err) == (1, True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample", "choose one way"),
        ("sample --uniform 10% --reservoir 3", "choose one way"),
        ("sample --uniform 10", "such as 10% or 0.1"),
        ("sample --uniform 10% --every 1h", "has no period"),
        ("sample --reservoir 0", "from 1 to 100,000"),
        ("sample --reservoir 3 --over 1h", "only --chain"),
        ("sample --chain 3", "needs its window"),
        ("sample --chain 3 --over 30d --every 1min", "Lengthen the step"),
        ("summarise --every 1month", "--every: "),
        ("summarise --every 1s", "from 1min to 31d"),
        ("cluster --into 0", "1 to 12"),
        ("cluster --over 2d", "7 to 30 whole days"),
        ("cluster --over 9d --profiles", "Remove it"),
    ],
)
def test_a_wrong_option_is_named(cli, site, command, message):
    verb, *options = command.split()
    assert message in cli(verb, site, site / "inbox/export.csv", *options, code=2).err
