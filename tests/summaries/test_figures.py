"""Buckets and clusters, against figures worked out another way."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.sites import ZONE, times
from tests.summaries.tables import SITE, readings
from waves.summaries import Buckets, Clusters, exports
from waves.summaries.clusters import against_earlier_days, among_all_days, cluster_profiles
from waves.summaries.profiles import daily_profiles
from waves.timeline import DAY, HOUR, Calendar

HOURS = np.arange(24)
WEEKDAY, WEEKEND = (50 + 20 * np.exp(-(((HOURS - peak) / 2) ** 2)) for peak in (7, 11))


def bucket(**columns):
    backend = readings(["A"], range(len(columns["value"])), **columns)
    (row,) = pa.concat_tables(exports.summarise(SITE, backend, Buckets(HOUR))).to_pylist()
    return [row[name] for name in ("count", "mean", "min", "max", "stddev", "sum", "unit")]


def test_a_bucket_weighs_trusted_readings_by_time():
    given = {
        "value": [10.0, 99.0, 20.0, 99.0],
        "quality": ["good", "suspect", "estimated", "filled"],
        "duration": [2700.0, 1.0, 900.0, 1.0],
    }
    assert bucket(**given) == pytest.approx([2, 12.5, 10, 20, np.std([10, 10, 10, 20]), None, "m3/h"])
    assert bucket(**given, measures=["volume"] * 4) == pytest.approx([2, 15, 10, 20, 5, 30, "m3"])


def test_a_small_swing_on_a_high_level_keeps_its_digits():
    assert bucket(value=[1e9 - 1, 1e9 + 1])[4] == pytest.approx(1)
    assert bucket(value=[0.1] * 7)[1:5] == [0.1, 0.1, 0.1, 0]


def weeks(seed=0, first="2024-03-04", last="2024-04-14", noise=1.0):
    index = times(first, last)
    planted = np.where(index.day_of_week < 5, WEEKDAY[index.hour], WEEKEND[index.hour])
    return pd.Series(planted + np.random.default_rng(seed).normal(0, noise, len(index)), index)


def profiles(**series):
    rows = pd.concat(series).dropna()
    ends = rows.index.get_level_values(1).as_unit("us").asi8 + HOUR
    table = pa.table([list(rows.index.get_level_values(0)), rows.to_numpy(), ends], ["a", "b", "c"])
    return daily_profiles(*table.columns, Calendar(ZoneInfo(ZONE)))


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("seed", range(3))
def test_weekdays_and_weekends_are_recovered(count, seed):
    series = weeks(seed)
    series["2024-03-09 13:00":"2024-03-09 16:00"] = series["2024-03-12 00:00":"2024-03-12 04:00"] = np.nan
    given, method = profiles(F1=series), Clusters(count, seed=seed)
    days = among_all_days(given, method).to_pylist()
    assert len(days) == 41
    assert [day["cluster"] for day in days] == [1 + (day["day"].weekday() >= 5) for day in days]
    assert all(0.5 < day["distance"] < 1.5 for day in days)
    centres = cluster_profiles(given, method)
    assert centres["days"].to_pylist() == [29] * 24 + [12] * 24
    assert np.abs(centres["value"].to_numpy() - [*WEEKDAY, *WEEKEND]).max() < 1.2


def test_a_day_goes_by_its_clocks():
    days = (times(day, day) for day in ("2024-03-31", "2024-10-27"))
    short, long = profiles(F1=pd.concat(pd.Series(range(len(day)), day, float) for day in days)).values[0]
    np.testing.assert_equal(short, [0, 1, np.nan, *range(2, 23)])
    np.testing.assert_equal(long, [0, 1, 2.5, *range(4, 25)])


def test_the_count_is_chosen_for_each_sensor_whatever_the_others():
    two = weeks()
    three = two + 15 * (two.index.day_of_week == 2)
    given = {"flat": two * 0 + 3.1, "noise": two - weeks(noise=0), "short": two[:30], "three": three, "two": two + 1e7}
    together = among_all_days(profiles(**given), Clusters()).to_pandas()
    counts = dict(zip(together["subject"], together["clusters"], strict=True))
    assert counts == {"flat": 1, "noise": 1, "short": 1, "three": 3, "two": 2}
    alone = [among_all_days(profiles(**{name: each}), Clusters()).to_pandas() for name, each in given.items()]
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together, atol=1e-9)
    assert set(among_all_days(profiles(flat=given["flat"]), Clusters(4))["clusters"].to_pylist()) == {1}


def test_a_strange_day_is_far_from_the_days_before_it_and_later_ones_have_no_say():
    series = weeks()
    series["2024-04-03"] += 12
    given, method = profiles(F1=series), Clusters(over=21 * DAY)
    days = against_earlier_days(given, method, given.days).to_pandas()
    assert str(days["day"][0]) == "2024-03-11"
    assert [str(day) for day in days["day"][days["distance"] > 8]] == ["2024-04-03"]
    sooner = against_earlier_days(profiles(F1=series[:"2024-04-02"]), method, given.days).to_pandas()
    pd.testing.assert_frame_equal(sooner, days[:23], check_exact=True)
