"""The live archive on its way into the lake."""

import shutil
from datetime import date, time

import pandas as pd
import pytest

import waves
from tests.archives import archived, send
from tests.sites import (
    TOWN,
    ZONE,
    alerts,
    commits,
    deliver,
    make_site,
    manifest,
    raw_exports,
    run,
    text_of,
    times,
    town_flows,
)
from waves import clock
from waves.ingest import ingest, live
from waves.lake import Readings, open_lake, spool
from waves.schedule import Morning

DAY = "2024-01-02"
ALIASED = TOWN.replace('unit = "m3/h" }', 'unit = "m3/h", aliases = ["Inlet"] }', 1)
REVISIONS, DELIVERIES = "SELECT * FROM reading_days", "SELECT name FROM deliveries"


def steady(value, step="1h", tag="F1", day=DAY):
    return pd.DataFrame({tag: float(value)}, times(day, day, step))


def take(folder, day=DAY):
    """The day's values of F1 before cleaning, by their time of day, once what is new has been taken in."""
    with open_lake(waves.load_site(folder)) as lake:
        ingest(lake, asked := date.fromisoformat(day))
        readings = Readings(lake)
        readings.count(span := lake.site.calendar.span(asked))
        query, parameters = readings.bindings.as_read(lake.db, span)
        rows = lake.db.execute(f"SELECT time, value FROM ({query}) WHERE sensor = 'F1' ORDER BY time", parameters)
        return {f"{lake.site.calendar.local(at):%H:%M}": round(value, 6) for at, value in rows.fetchall()}


def hours(found, value):
    return [int(at[:2]) for at, each in found.items() if each == value]


def test_a_site_without_an_inbox_gets_its_morning_run(cli, tmp_path):
    shutil.rmtree(make_site(tmp_path) / "inbox")
    send(tmp_path, town_flows(burst="2024-01-20 03:00"))
    assert run(tmp_path, "2024-01-20").readings == 48
    assert [(each["kind"], each["verdict"]) for each in alerts(tmp_path)] == [("burst", "confirmed")]
    (raw,) = raw_exports(tmp_path)
    assert len(pd.read_parquet(raw)) == 20 * 48
    assert archived(tmp_path)["time"].min() == pd.Timestamp("2024-01-19", tz=ZONE).value // 1000
    assert "does not exist" not in cli("check", tmp_path).err


@pytest.mark.parametrize("order", ["live first", "export first", "together"])
def test_the_export_wins_under_any_name_unit_and_timestamps(tmp_path, monkeypatch, order):
    monkeypatch.setattr(spool, "_SLICE", 30)
    make_site(tmp_path, ALIASED)
    export = steady(36).drop(times(DAY, DAY)[[0, 9, 10, 11]])
    steps = [lambda: send(tmp_path, steady(5, "15min", "Inlet"), "L/s"), lambda: deliver(tmp_path, export)]
    for step in reversed(steps) if order == "export first" else steps:
        step()
        assert order == "together" or take(tmp_path)
    expected = {f"{at:%H:%M}": 36 for at in export.index}
    assert take(tmp_path) == expected
    make_site(tmp_path, ALIASED, '[[sources]]\nfiles = "*"\nmissing = ["none"]')
    before = manifest(tmp_path, REVISIONS)
    assert take(tmp_path) == expected
    assert manifest(tmp_path, REVISIONS) != before


def test_live_readings_fill_an_outage_and_what_the_export_has_not_reached(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_SLICE", 7)
    send(make_site(tmp_path), steady(5))
    deliver(tmp_path, steady(36).iloc[[3, 4, 6, 15, 16, 17]])
    assert hours(take(tmp_path), 5) == [0, 1, 2, *range(7, 15), *range(18, 24)]


def test_an_export_that_repeats_live_readings_still_overrules_the_one_it_omits(tmp_path):
    send(make_site(tmp_path), steady(5))
    assert len(take(tmp_path)) == 24
    deliver(tmp_path, steady(5).drop(times(DAY, DAY)[9]))
    assert "09:00" not in take(tmp_path)


def test_a_days_total_volume_is_not_counted_twice(tmp_path):
    send(make_site(tmp_path, '[sensors]\nF1 = { measures = "volume", unit = "m3" }'), steady(1))
    deliver(tmp_path, steady(24)[:1])
    assert take(tmp_path) == {"00:00": 24}


def test_an_alias_counts_from_when_it_is_declared_until_it_is_taken_back(tmp_path):
    send(make_site(tmp_path), steady(5, "30min"))
    deliver(tmp_path, steady(36, tag="Inlet"))
    for body, values in ((TOWN, [5] * 48), (ALIASED, [36] * 24), (TOWN, [5] * 48)):
        assert list(take(make_site(tmp_path, body)).values()) == values


def test_repeats_and_todays_readings_leave_yesterday_alone(tmp_path):
    table = town_flows(last="2024-01-03")
    deliver(make_site(tmp_path), table[:DAY])
    take(tmp_path)
    before = manifest(tmp_path, REVISIONS)
    send(tmp_path, table[:DAY])
    take(tmp_path)
    deliveries = manifest(tmp_path, DELIVERIES)
    send(tmp_path, table["2024-01-03":"2024-01-03 05:00"])
    take(tmp_path)
    assert (manifest(tmp_path, REVISIONS), manifest(tmp_path, DELIVERIES)) == (before, deliveries)
    assert len(deliveries) == 2
    assert len(take(tmp_path, "2024-01-03")) == 6


def test_a_long_archive_comes_in_several_deliveries_and_the_later_reading_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "READINGS_A_COMMIT", 20)
    send(make_site(tmp_path), steady(5), rows=10)
    send(tmp_path, steady(6)[:3])
    assert hours(found := take(tmp_path), 6) == [0, 1, 2]
    assert (len(found), len(manifest(tmp_path, DELIVERIES))) == (24, 2)


def test_an_archive_that_is_made_anew_is_taken_from_its_start(tmp_path):
    send(make_site(tmp_path), steady(5)[:12], rows=1)
    take(tmp_path)
    (tmp_path / "var/lake/live.sqlite").unlink()
    send(tmp_path, steady(5)[12:])
    assert len(take(tmp_path)) == 24


def test_a_wrong_clock_costs_no_replay_and_keeps_no_segment(tmp_path):
    wrong = pd.concat([steady(1, day="2000-01-05")[:2], steady(1, day="2060-01-01")[:1]])
    send(make_site(tmp_path), pd.concat([wrong, town_flows(last="2024-01-05")]))
    report = text_of(run(tmp_path, "2024-01-05").report)
    assert min(commits(tmp_path)) == "2024-01-01"
    assert 'line 1: a live reading of "F1" is stamped before 2023-11-' in report
    (listed,) = tmp_path.glob("var/lake/set-aside/*")
    assert ["future" in each for each in pd.read_csv(listed)["cause"]] == [False, False, True]
    assert archived(tmp_path)["value"].min() > 1
    send(tmp_path, wrong)
    take(tmp_path, "2024-01-05")
    assert len(manifest(tmp_path, DELIVERIES)) == 1


@pytest.mark.parametrize("had_an_export", [False, True])
def test_the_dag_waits_for_live_readings_and_for_an_export_that_is_due(tmp_path, monkeypatch, had_an_export):
    table, morning = town_flows(last=DAY), Morning(waves.load_site(make_site(tmp_path)), date.fromisoformat(DAY))
    monkeypatch.setattr(clock, "now", lambda: morning.site.calendar.at(date(2024, 1, 3), time(6)))
    if had_an_export:
        deliver(tmp_path, table[:24])
    send(tmp_path, table[:-1])
    assert not morning.may_start()
    send(tmp_path, table[-1:])
    assert morning.may_start() != had_an_export
    deliver(tmp_path, table[24:], "next.csv")
    assert morning.may_start()


def test_retention_reaches_the_archive_and_its_raw_files(tmp_path):
    meter = '[sensors]\n"12 rue Haute" = { measures = "volume", unit = "m3", customer = true }'
    body, head = TOWN.replace("[sensors]", meter), "customer_retention_days = 1"
    table = town_flows(last="2024-01-03").assign(**{"12 rue Haute": 0.777})
    send(make_site(tmp_path, body, head), pd.concat([table[:1].shift(-8000, "D"), table]), rows=1000)
    assert "Haute" not in run(tmp_path, DAY).report.read_text()
    run(tmp_path, "2024-01-04")
    assert archived(tmp_path)["tag"].value_counts().to_dict() == {"F1": 73, "F2": 73, "12 rue Haute": 24}
    run(tmp_path, "2024-01-05")
    (raw,) = raw_exports(tmp_path)
    assert set(pd.read_parquet(raw)["tag"]) == {"F1", "F2"}
    assert len(take(make_site(tmp_path, body, head, zone="Europe/Berlin"))) == 24
    assert not list(tmp_path.glob("var/lake/customers/*/*/*"))
