import io

import numpy as np
import pandas as pd
import pytest

import waves
from tests.seeds import seeds
from tests.sites import ZONE, alerts, deliver, demand, make_site, readings, results, run, text_of, times, town_flows
from waves.ingest import ingest, read_export
from waves.lake import Readings, bindings, cleaning, open_lake

SITE = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "L/s", max = 10 }
F3 = { measures = "flow", unit = "m3/h", clean = false }
P1 = { measures = "pressure", unit = "bar" }
T1 = { measures = "level", unit = "m" }
C1 = { measures = "index", unit = "m3", rollover = 1000 }
C2 = { measures = "index", unit = "L", pulse = 10, rollover = 1000 }
R1 = { measures = "flow", unit = "m3/h", hold = "20 h" }

[sectors]
North = { in = ["F1"] }
Slow = { in = ["R1"] }
"""
DAY = "2024-01-02"


def flow(last="2024-01-03", step="15min"):
    return demand(times("2024-01-01", last, step), 50, 1).round(2)


@pytest.fixture
def clean(cli, tmp_path):
    def clean(**series):
        pd.DataFrame(series).to_csv(make_site(tmp_path, SITE) / "a.csv")
        rows = pd.read_csv(io.StringIO(cli("clean", tmp_path, tmp_path / "a.csv").out))
        return rows.set_index(pd.to_datetime(rows.pop("time"), utc=True).dt.tz_convert(ZONE))

    return clean


def test_faults_are_flagged_short_gaps_filled_and_the_raw_values_kept(clean):
    true = flow()
    faulty = true.copy()
    faulty.iloc[[10, 30, 60, 95]] = 500, 9999, 0, -80
    faulty.iloc[[40, 41, *range(70, 80)]] = np.nan
    faulty.iloc[120:150] = 44.4
    rows = clean(F1=faulty)
    reasons = {10: "spike", 30: "impossible", 40: "gap", 41: "gap", 60: "spike", 95: "spike"}
    reasons |= dict.fromkeys(range(120, 150), "frozen")
    assert rows["reason"].dropna().to_dict() == {true.index[n]: reason for n, reason in reasons.items()}
    assert list(rows["raw"].dropna()) == list(faulty.dropna())
    filled = rows[rows["quality"] == "filled"]
    assert len(filled) == 6
    np.testing.assert_allclose(filled["value"], true[filled.index], atol=2)
    assert set(rows["quality"][rows["reason"] == "frozen"]) == {"suspect"}


@pytest.mark.parametrize("step", ["5min", "1h"])
def test_the_step_of_a_burst_survives_whatever_its_size_and_hour(cli, tmp_path, step):
    sizes = [(size, hour) for size in (5, 50, 5000) for hour in ("00:00", "03:00", "23:00")]
    table = pd.DataFrame({f"B{n}": flow(step=step) for n in range(len(sizes))})
    for name, (size, hour) in zip(table, sizes, strict=True):
        table.loc[f"{DAY} {hour}" : "2024-01-03 09:00", name] += size
    sensors = "".join(f'{name} = {{ measures = "flow", unit = "m3/h" }}\n' for name in table)
    deliver(make_site(tmp_path, f"[sensors]\n{sensors}"), table)
    cli("import", tmp_path)
    in_file = pd.read_csv(io.StringIO(cli("clean", tmp_path, tmp_path / "inbox/export.csv").out))
    for rows in (in_file, readings(tmp_path, "2024-01-01", "2024-01-03")):
        assert set(rows["quality"]) == {"good"}
        np.testing.assert_allclose(rows["value"], table.stack())


def test_a_spike_raises_no_alert_and_a_burst_is_found_as_early_as_without_cleaning(tmp_path):
    table = town_flows(burst="2024-01-17 22:00", step="15min")
    table.loc["2024-01-12 10:45", "F1"] = table.loc["2024-01-12 11:15", "F1"] = 3000
    deliver(make_site(tmp_path / "on"), table)
    text = (tmp_path / "on/site.toml").read_text().replace('"m3/h" }', '"m3/h", clean = false }')
    (make_site(tmp_path / "off") / "site.toml").write_text(text)
    deliver(tmp_path / "off", town_flows(burst="2024-01-17 22:00", step="15min"))
    found = []
    for name in ("on", "off"):
        run(tmp_path / name, "2024-01-20")
        found.append([(each["sector"], each["started_at"], each["detected_at"]) for each in alerts(tmp_path / name)])
    assert found[0] == found[1] != []
    assert results(tmp_path / "on", "sector_days")["volume_m3"].max() < 1500
    assert "F1 2 spikes" in text_of(run(tmp_path / "on", "2024-01-12").report)


def test_what_is_rightly_still_or_sudden_is_left_alone(clean):
    lively = flow()
    hour = lively.index.hour
    pump = lively.where((hour < 6) | (np.arange(len(hour)) == 150), 0)
    valve = (3 + 0.1 * (lively > 60)).mask(np.arange(len(hour)) == 100, 0)
    tank = pd.Series(np.minimum(4, np.linspace(1, 9, len(hour))), lively.index).round(3)
    rows = clean(F1=pump, P1=valve, T1=tank, F3=lively.mask(hour == 5, 9999))
    assert set(rows["quality"]) == {"good"}


def test_a_sensors_own_limits_are_in_its_unit(clean):
    rows = clean(F2=pd.Series([9, 11, 9.5], times(DAY, DAY)[:3]))
    assert list(rows["reason"].fillna("")) == ["", "impossible", ""]


@pytest.mark.parametrize(
    ("name", "dial", "volumes"),
    [
        ("C1", "998 999.5 0.75 2", [1.5, 1.25, 1.25]),
        ("C1", "700 701 0 2", [1, 2]),
        ("C1", "500 0 502 503", [2, 1]),
        ("C1", "500 990 502 503", [2, 1]),
        ("C1", "500 501 510e 505 506", [1, 4, 1]),
        ("C1", "500 501 0 | 503", [1, 2]),
        ("C1", "500 510e | 505 506", [10, -5, 1]),
        ("C1", "100 110 | 130e | 150e | 125", [10, 20, 20, -25]),
        ("C1", "940 941 0 | 0 943", [1, 2]),
        ("C2", "990 995 5", [0.05, 0.1]),
    ],
    ids=[
        "rollover",
        "reset",
        "dropout",
        "misread",
        "estimate",
        "dropout at midnight",
        "estimate at midnight",
        "two estimates",
        "zeros near the top",
        "pulses",
    ],
)
def test_an_index(cli, tmp_path, name, dial, volumes):
    days = [part.split() for part in dial.split("|")]
    rows = (
        f"{name},2024-01-0{day} 0{hour}:00,{each.rstrip('e')},{'estimated' * each.endswith('e')}\n"
        for day, part in enumerate(days, start=1)
        for hour, each in enumerate(part)
    )
    (make_site(tmp_path, SITE) / "a.csv").write_text("meter,time,index,quality\n" + "".join(rows))
    assert list(pd.read_csv(io.StringIO(cli("read", tmp_path, tmp_path / "a.csv").out))["value"]) == volumes


def test_a_cleaned_file_keeps_its_format_and_its_indexes(cli, tmp_path):
    lines = [
        "Date;C1;P1",
        *(f"15/01/2024 0{n}:00;{index};{bar}" for n, (index, bar) in enumerate([("1,5", 4), (0, ""), (3, 5), (4, 5)])),
    ]
    (make_site(tmp_path, SITE) / "a.csv").write_text("\n".join([*lines, ""]))
    cli("clean", tmp_path, tmp_path / "a.csv", "--out", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[3:5] == [
        "C1;2024-01-15T01:00:00+01:00;0,0;m3;suspect;0,0;impossible",
        "P1;2024-01-15T01:00:00+01:00;4,5;bar;filled;;gap",
    ]
    assert "C1,2024-01-15T02:00:00+01:00,1.5,m3,good" in cli("read", tmp_path, tmp_path / "b.csv").out


def test_irregular_series_are_weighted_by_time_and_silence_is_not_held(tmp_path):
    random = np.random.default_rng(0)
    seconds = np.unique([0, *random.integers(0, 86_400, 40), *random.integers(36_000, 37_000, 100), 86_399])
    values = np.where((seconds >= 36_000) & (seconds < 37_000), 80, 50) + random.random(len(seconds))
    irregular = pd.Series(values, pd.Timestamp(DAY, tz=ZONE) + pd.to_timedelta(seconds, "s"), name="F1")
    deliver(make_site(tmp_path, SITE), irregular.rename_axis("time"), "a.csv")
    deliver(tmp_path, flow("2024-01-01").drop(flow().index[40:60]).rename("F1"), "b.csv")
    (tmp_path / "inbox/c.csv").write_text(f"time,R1\n2024-01-01 23:00,10\n{DAY} 18:00,40\n")
    run(tmp_path, DAY)
    days = results(tmp_path, "sector_days").astype({"day": str}).set_index(["sector", "day"]).sort_index()
    assert days["volume_m3"]["North", DAY] == pytest.approx(np.diff(seconds, append=86_400) @ values / 3600)
    assert days["volume_m3"]["Slow", DAY] == pytest.approx(18 * 10 + 6 * 40)
    assert days["coverage"]["North", "2024-01-01"] == pytest.approx(19 / 24)


def test_a_jittery_loggers_outage_is_not_held_and_a_huge_volume_is_doubted_at_once(tmp_path):
    late = flow("2024-01-02", "5min").rename("F1")
    late.index += pd.to_timedelta(np.random.default_rng(0).integers(0, 60, len(late)), "s")
    deliver(make_site(tmp_path, SITE), late.drop(late[f"{DAY} 08:00" : f"{DAY} 18:59"].index).rename_axis("time"))
    (tmp_path / "inbox/c.csv").write_text(f"time,C1\n2023-12-31,10\n2024-01-01,12\n{DAY},214\n")
    run(tmp_path, DAY)
    assert list(results(tmp_path, "sector_days").query("sector == 'North'")["coverage"])[-1] == pytest.approx(13 / 24)
    assert list(readings(tmp_path, "2024-01-01", DAY).query("sensor == 'C1'")["quality"]) == ["good", "suspect"]


@pytest.mark.parametrize("seed", seeds(1))
def test_skipping_the_sound_days_changes_nothing(tmp_path, monkeypatch, seed):
    random, columns = np.random.default_rng(seed), {}
    for n in range(60):
        series = flow("2024-01-04", random.choice(["10min", "20min", "1h"])) - random.choice([0, 0, 25, 50])
        for place in random.integers(0, len(series), random.integers(0, 4)):
            series.iloc[place] = random.choice([np.nan, 0, *(series.iloc[place] * random.uniform(-1, 5, 4))])
        columns[f"S{n}"] = series.round(2)
    kinds = ('"flow", unit = "m3/h"', '"pressure", unit = "bar"', '"volume", unit = "m3"')
    sensors = "".join(f"S{n} = {{ measures = {kinds[n % 3]} }}\n" for n in range(60))
    deliver(site := make_site(tmp_path, f"[sensors]\n{sensors}"), pd.DataFrame(columns).rename_axis("time"))
    sql, found = cleaning.sql, []
    for condition in ("TRUE", "FALSE"):
        monkeypatch.setattr(
            cleaning, "sql", lambda name, c=condition: f"FROM ({sql(name)}) WHERE {c}" if "sound" in name else sql(name)
        )
        with read_export(loaded := waves.load_site(site), site / "inbox/export.csv", cleaned=True) as preview:
            in_file = preview.db.sql("FROM readings ORDER BY time, sensor").df()
        with open_lake(loaded) as lake:
            ingest(lake, series.index[-1].date())
        found.append(pd.concat([in_file, readings(site, "2024-01-01", "2024-01-04")]))
    assert {"spike", "gap"} <= set(found[0]["reason"])
    pd.testing.assert_frame_equal(*found)


def test_a_day_is_cleaned_alike_in_any_run_and_without_the_days_after_it(tmp_path, monkeypatch):
    table = pd.DataFrame({"F1": flow("2024-01-09", "30min")})
    table["P1"], table["C1"] = table["F1"] / 10, (table["F1"] / 50).cumsum().round(2)
    table.loc["2024-01-02 20:00":"2024-01-08 10:00", "F1"] = 47.0
    random = np.random.default_rng(0)
    for name, fault in (("P1", 40), ("P1", np.nan), ("C1", 0), ("C1", 900)):
        table.loc[random.random(len(table)) < 0.04, name] = fault
    table.loc[["2024-01-03 23:30", "2024-01-05 00:00"], ["P1", "C1"]] = 50, 0

    def cleaned(name, last, most_rows):
        monkeypatch.setattr(cleaning, "_MOST_ROWS", most_rows)
        deliver(make_site(tmp_path / name, SITE), table[:last])
        with open_lake(site := waves.load_site(tmp_path / name)) as lake:
            ingest(lake, day := pd.Timestamp(last).date())
            query, parameters = Readings(lake).cleaned(site.calendar.span(table.index[0].date(), day))
            return lake.db.execute(f"FROM ({query}) ORDER BY time, sensor", parameters).df()

    whole = cleaned("whole", "2024-01-09", 10**6)
    assert set(whole["reason"].dropna()) == {"frozen", "spike", "gap"}
    frozen = pd.to_datetime(whole["time"][whole["reason"] == "frozen"], unit="us", utc=True).dt.tz_convert(ZONE)
    assert [f"{each:%d %H:%M}" for each in (frozen.min(), frozen.max())] == ["03 01:00", "08 10:00"]
    pd.testing.assert_frame_equal(cleaned("daily", "2024-01-09", 1), whole)
    monkeypatch.setattr(bindings, "_MOST_ENTRIES", 2)
    early = cleaned("early", "2024-01-03", 10**6)
    pd.testing.assert_frame_equal(early, whole[: len(early)])


@pytest.mark.parametrize("seed", seeds(1))
def test_a_days_volumes_are_those_that_its_whole_history_gives(tmp_path, seed):
    random, stamps, exports = np.random.default_rng(seed), times("2024-01-01", "2024-01-06", "4h"), []
    for n in range(300):
        rows = pd.DataFrame({"sensor": f"C{n}", "time": stamps, "value": random.integers(0, 40, len(stamps)).cumsum()})
        rows["value"] %= 500
        rows["quality"], share = "good", random.choice([0, 0.05, 0.3])
        for column, fault in (("value", 0), ("value", 450), ("value", -5), ("quality", "estimated")):
            rows.loc[random.random(len(rows)) < share, column] = fault
        start = random.integers(len(rows))
        column, fault = [("value", 0), ("quality", "estimated"), ("value", None)][n % 3]
        rows.loc[start : start + random.integers(14), column] = fault
        exports.append(rows.dropna())
    kinds = ('"index", rollover = 500',) * 3 + ('"volume"',)
    sensors = "".join(f'C{n} = {{ unit = "m3", measures = {kinds[n % 4]} }}\n' for n in range(300))
    deliver(site := make_site(tmp_path, f"[sensors]\n{sensors}"), pd.concat(exports).set_index("time"))
    with open_lake(loaded := waves.load_site(site)) as lake:
        ingest(lake, stamps[-1].date())
        stored, days = Readings(lake), sorted(set(stamps.date))
        stored.expose_span(whole := loaded.calendar.span(days[0], days[-1]))

        def measured(*spans):
            parts = (lake.db.execute(*stored.bindings.measured(lake.db, each)).df() for each in spans)
            return pd.concat(parts).sort_values(["time", "entry"], ignore_index=True).drop(columns="dial")

        at_once = measured(whole)
        assert at_once["impossible"].any() and at_once["value"].count() > len(at_once) / 2
        pd.testing.assert_frame_equal(measured(*map(loaded.calendar.span, days)), at_once)


def test_a_fleet_in_groups_is_counted_whole_before_and_after_it_is_cleaned(tmp_path, monkeypatch):
    monkeypatch.setattr(bindings, "_MOST_ENTRIES", 2)
    flows = pd.DataFrame({f"F{n}": np.arange(24.0) + n for n in range(5)}, times("2024-01-01", "2024-01-01", "1h"))
    sensors = "".join(f'{name} = {{ unit = "m3/h", measures = "flow" }}\n' for name in flows)
    deliver(site := make_site(tmp_path, f"[sensors]\n{sensors}"), flows)
    with open_lake(loaded := waves.load_site(site)) as lake:
        ingest(lake, day := flows.index[0].date())
        readings, span = Readings(lake), loaded.calendar.span(day)
        before = readings.count(span)
        readings.load(span)
        assert before == readings.count(span) == flows.size
