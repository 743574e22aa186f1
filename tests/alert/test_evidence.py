"""Each kind of alert has a chart, also before a run has seen its day."""

import numpy as np
import pandas as pd
import pytest

from tests.archives import send
from tests.consoles import open_console
from tests.sites import WORKS, ZONE, demand, make_site, times
from waves.lake import Days
from waves.results import Alert
from waves.serving.live import record_live
from waves.site import load_site
from waves.timeline import DAY, HOUR


def seconds(text):
    return int(pd.Timestamp(text, tz=ZONE).timestamp())


def chart(client, alert_id, **period):
    """A column for each line."""
    asked = {name: seconds(each) for name, each in period.items()}
    found = client.get(f"/api/alerts/{alert_id}/chart", params=asked).raise_for_status().json()
    index = pd.to_datetime(found["times"], unit="s", utc=True).tz_convert(ZONE)
    table = pd.DataFrame({line["label"]: line["values"] for line in found["lines"]}, index, dtype=float)
    table.attrs = {"unit": found["unit"], "is_thinned": found["is_thinned"]}
    return table


def raise_live(folder, kind, sector, sensor, began, filter="losses", evidence=None):
    onset = seconds(began) * 10**6
    alert = Alert(filter, kind, sector, sensor, onset, onset + 2 * HOUR, evidence=evidence)
    return record_live(load_site(folder), filter, 1, [alert], onset + 4 * HOUR)[0].id


@pytest.mark.parametrize(
    ("subject", "unit", "is_thinned", "lines"),
    [
        ("Mended", "m³/h", False, ["Measured inflow", "Expected"]),
        ("Old", "m³/h", True, ["Night flow", "Usual before it began"]),
        ("Slow", "m³/h", True, ["Night flow", "Usual before it began"]),
        ("P1", "bar", False, ["Measured", "Limit"]),
        ("P2", "bar", True, ["Mean of the day", "Lowest", "Highest", "Limit"]),
        ("Frozen", "m³/h", False, ["Measured", "The week before the fault"]),
        ("Trunk", "m³/h", True, ["Measured", "Limit"]),
        ("customer", "L/h", True, ["Mean of the day", "Quietest hour"]),
    ],
)
def test_each_kind_has_its_chart_and_its_page(duty, ids, subject, unit, is_thinned, lines):
    found = chart(duty, ids[subject])
    assert (found.attrs, list(found)) == ({"unit": unit, "is_thinned": is_thinned}, lines)
    assert found.index.is_monotonic_increasing and found.count().min() > 20
    french = duty.get(
        f"/alerts/{ids[subject]}",
        headers={"Cookie": "; ".join([*map("=".join, duty.cookies.items()), "waves_language=fr"])},
    )
    assert "Historique" in french.text


def test_a_long_loss_shows_its_nights_and_a_closer_look_its_hours(duty, ids):
    nights = chart(duty, ids["Old"]).loc["2024-01-18":]
    assert (nights["Night flow"] - nights["Usual before it began"]).median() == pytest.approx(12, abs=0.5)
    hours = chart(duty, ids["Old"], since="2024-01-17 12:00", until="2024-01-19")
    assert (hours["Measured inflow"] - hours["Expected"]).median() == pytest.approx(12, abs=1)
    assert chart(duty, ids["Old"], since="2030-01-01").empty
    assert duty.get(f"/api/alerts/{ids['Old']}/chart?since=2&until=1").status_code == 400


def test_a_long_alert_reads_few_days_of_results_and_those_once(duty, ids, monkeypatch):
    lengths, results = [], Days.results
    monkeypatch.setattr(
        Days, "results", lambda *given: lengths.append(given[2].end - given[2].start) or results(*given)
    )
    monkeypatch.setattr("waves.lake.series._kept", {})
    assert chart(duty, ids["Trunk"]).equals(chart(duty, ids["Trunk"]))
    assert 20 * DAY < sum(lengths) <= 45 * DAY


def test_a_live_alert_goes_on_with_the_archive(console, duty):
    index = times("2024-02-21", "2024-02-21", "15min")[:56]
    flows = pd.DataFrame({"Sound": demand(index, 50, 9) + 10 * (index.hour >= 10)})
    send(console.folder, flows[:48].drop(index[20:24]))
    name = raise_live(console.folder, "burst", "Sound", None, "2024-02-21 10:00")
    assert chart(duty, name)["Live, not yet cleaned"].count() == 11

    send(console.folder, flows[48:])
    found = chart(duty, name)
    excess = (found["Live, not yet cleaned"] - found["Expected a week earlier"]).loc["2024-02-21 01:00":]
    assert np.isnan(excess["2024-02-21 06:00"])
    assert excess[:"2024-02-21 10:00"].mean() == pytest.approx(0, abs=1.5)
    assert excess["2024-02-21 11:00":].mean() == pytest.approx(10, abs=1.5)
    assert "Raised live" in duty.get(f"/alerts/{name}").text


def test_live_tanks_indexes_and_gauges_before_any_run(tmp_path):
    hours = np.arange(37) / 3
    table = pd.DataFrame(
        {"F2": 30.0, "T1": 3 + 0.1 * hours, "C1": 500 + 9 * hours, "P1": np.where(hours < 6, 3.0, 1.0)},
        times("2024-01-01", "2024-01-01", "20min")[:37],
    )
    send(make_site(tmp_path, WORKS), table)
    low = '{"phrases": [], "limit": 2.5, "unit": " bar"}'
    south, isle, north = (
        raise_live(tmp_path, "burst", name, None, "2024-01-01 06:00") for name in ("South", "Île", "North")
    )
    gauge = raise_live(tmp_path, "pressure", "North", "P1", "2024-01-01 06:00", "low-pressure", low)
    with open_console(tmp_path) as console:
        client, live = console.client(), "Live, not yet cleaned"
        assert list(chart(client, south)[live]) == pytest.approx([20] * 12)
        assert list(chart(client, isle)[live]) == pytest.approx([9] * 12)
        assert chart(client, north).empty
        assert chart(client, gauge).dropna().iloc[[0, -1]].to_dict("list") == {live: [3, 1], "Limit": [2.5, 2.5]}
