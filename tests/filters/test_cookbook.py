"""Each rule of the cookbook raises its alert on its event, and none on a near miss."""

import csv
import re

import numpy as np
import pandas as pd
import pytest

import waves
from tests.manual import examples
from tests.sites import deliver, demand, run, times
from waves.filters import build_graph
from waves.lake import Days, open_lake

PAGE = "docs/reference/cookbook.md"
# The rule, its alert's kind and subject, the hours, then by sensor the event and the near miss.
EVENTS = [
    ("pressure-alert", "pressure", "P1", "08:00", "20:00", {"P1": (1.9, 2.1)}),
    ("surge", "pressure", "P2", "10:05", "10:05", {"P2": (4.6, 4.4)}),
    ("night-use", "rule", "North", "01:00", "04:59", {"F1": (60.0, 50.0), "F2": (15.0, 15.0)}),
    ("reverse-flow", "rule", "F3", "12:00", "12:59", {"F3": (-2.0, -1.7)}),
    ("silent", "sensor_fault", "P2", "12:00", "14:59", {"P2": (np.nan, [np.nan] * 35 + [3.0])}),
    ("frozen", "sensor_fault", "F3", "06:00", "11:59", {"F3": (9.0, [9.0] * 71 + [9.1])}),
    ("tank-low", "rule", "T1", "07:00", "07:59", {"T1": (0.45, 0.55)}),
    ("regrowth", "water_quality", "South", "00:00", "23:59", {"CL1": (0.05, 0.05), "TE1": (22.0, 19.0)}),
    ("running-tap", "customer_leak", "customer/9", "00:00", "23:59", {"H1": (1.5, 0.9)}),
    ("main-break", "rule", "South", "15:00", "15:59", {"P2": (2.3, 2.3), "F1": (125.0, 105.0)}),
]
DAYS = pd.date_range("2024-01-02", periods=2 * len(EVENTS)).strftime("%Y-%m-%d")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    for name in ("inbox", "rules"):
        (folder / name).mkdir()
    (folder / "site.toml").write_text(examples(PAGE, "toml")[0])
    (folder / "rules.waves").write_text("".join(examples(PAGE, "waves")), encoding="utf-8")
    (folder / "rules/main-break.rspql").write_text(examples(PAGE, "rspql")[0])
    index = times("2024-01-01", DAYS[-1], "5min")
    table = pd.DataFrame({"F2": demand(index, 20, 2), "F3": demand(index, 9, 3)})
    table = table.assign(F1=table["F2"] + demand(index, 45, 1), P1=3.0, P2=3.0, T1=2.0, CL1=0.3, TE1=12.0)
    table["H1"] = np.where(index.hour == 7, 20.0, 0.0)
    for number, (*_, since, until, changes) in enumerate(EVENTS):
        for sensor, (event, near_miss) in changes.items():
            for day, values in ((DAYS[2 * number], near_miss), (DAYS[2 * number + 1], event)):
                table.loc[f"{day} {since}" : f"{day} {until}", sensor] = values
    deliver(folder, table.round(3))
    run(folder, DAYS[0], DAYS[-1])
    return folder


@pytest.mark.parametrize("number", range(len(EVENTS)), ids=[event[0] for event in EVENTS])
def test_rule(site, number):
    name, kind, subject, *_ = EVENTS[number]
    with open_lake(waves.load_site(site)) as lake:
        found = [alert for alert, _ in Days(lake).alerts() if alert.filter == name]
        days = [str(lake.site.calendar.day_of(alert.detected_at - 1)) for alert in found]
    assert [(alert.kind, alert.sensor or alert.sector) for alert in found] == [(kind, subject)]
    assert days == [DAYS[2 * number + 1]]


def test_there_are_ten_and_all_compile(site):
    assert (
        len(re.findall(r"^## \d+\.", (waves.resources.ONTOLOGY.parent / PAGE).read_text(), re.M)) == len(EVENTS) == 10
    )
    with open_lake(waves.load_site(site)) as lake:
        graph = build_graph(lake.site, lake.knowledge)
    assert not graph.failures
    assert [name for name, rule in graph.rules.items() if rule.plan.is_general] == []


def test_the_output_has_the_nights_figures(site):
    rows = list(csv.DictReader((site / "var/outputs" / DAYS[-1] / "nights.csv").open()))
    assert [(row["sector"], row["window_end"][11:], row["limit"], row["breached"]) for row in rows] == [
        (sector, "04:00:00+01:00", "40.0", "False") for sector in ("North", "South")
    ]
    assert 26 < float(rows[0]["value"]) < 29
