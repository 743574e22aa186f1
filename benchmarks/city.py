"""A made-up site with years of results, for the benchmark of the console's pages.

Running the detectors for three years of a city would take hours. So only the last day is a real run, on real
exports. The results of all days are then drawn at random, in the tables and sizes that a run gives, and written
through the lake's own `Days.commit`, one commit a day. Publishing, statuses and the last report are the product's.
Earlier reports are copies of that one, and the triplestore, which no page reads, has only the last day's summaries.
"""

import json
import os
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

import waves
from waves.lake import Days, open_lake
from waves.lake.days import Inputs
from waves.progress import progress
from waves.rdf.identifiers import Identifiers
from waves.report import report_path, write_report
from waves.results import ALERTS, END, SECTOR_DAYS, Alert, Results, alert_table, evidence, stamped
from waves.rollup import fill, open_rollup
from waves.serving.journal import open_journal
from waves.serving.merge import merge_alerts
from waves.serving.publish import is_whole, load_lake
from waves.serving.records import Status
from waves.serving.store import open_store
from waves.site import Site, load_site
from waves.timeline import DAY, HOUR, TIMESTAMP, Span, days_between

LAST = date(2024, 12, 31)
ALERTS_A_SECTOR_DAY = 0.02
_CORNERS = 40


def make_site(folder: Path, sectors: int, days: int) -> None:
    """Each sector has a flow meter, a pressure logger, an outline and monthly bills."""
    every_day = days_between(LAST - timedelta(days=days - 1), LAST)
    random = np.random.default_rng(1)
    demands = random.uniform(10, 90, sectors)
    site = _describe(folder, demands, every_day, random)
    waves.run(site, LAST, engine="duckdb")
    alerts = _alerts(site, every_day, random)
    with open_lake(site) as lake, progress(f"Writing {days} days of {sectors} sectors", days) as advance:
        follows = ""
        for done, day in enumerate(every_day, 1):
            inputs = Inputs(follows, f"drawn for {day}", site.version(day), "")
            Days(lake).commit({day: inputs}, _results(site, day, demands, alerts[day], random), "duckdb")
            follows = inputs.lineage
            advance(done)
        merge_alerts(lake)
        _operate(site, random)
        report = write_report(lake, LAST)
    for day in every_day[:-1]:
        report_path(site, day).parent.mkdir()
        os.link(report, report_path(site, day))
    with open_rollup(site) as rollup, progress("Filling the rollup", days) as advance:
        for left in fill(site, rollup):
            advance(days - left)


def load_triplestore(site: Site) -> None:
    """With the last day alone. A server that found it out of date would first load a million summaries."""
    with open_lake(site) as lake, open_store(site) as store, closing(sqlite3.connect(":memory:")) as manifest:
        if not is_whole(site, store):
            lake.manifest.backup(manifest)
            manifest.execute("DELETE FROM days WHERE day < ?", (str(LAST),))
            load_lake(replace(lake, manifest=manifest), store)


def _describe(folder: Path, demands: np.ndarray, days: list[date], random: np.random.Generator) -> Site:
    numbers = range(len(demands))
    size = "mains_km = 12, connections = 3200, pressure_m = 45"
    files = {
        "site.toml": [
            'name = "City"\ntimezone = "Europe/Paris"\noutlines = "sectors.geojson"\n[sensors]',
            *(f'F{n} = {{ measures = "flow", unit = "m3/h" }}' for n in numbers),
            *(f'P{n} = {{ measures = "pressure", unit = "bar", sector = "S{n}", min_bar = 2 }}' for n in numbers),
            "[sectors]",
            *(f'S{n} = {{ in = ["F{n}"], {size} }}' for n in numbers),
        ],
        "sectors.geojson": [
            json.dumps({"type": "FeatureCollection", "features": [_outline(n, random) for n in numbers]})
        ],
        "balance.csv": [
            "sector,period,component,volume",
            *(f"all,,{each},0" for each in ("billed_unmetered", "unbilled_metered")),
            *(f"all,,{each},1%" for each in ("unbilled_unmetered", "unauthorised", "meter_error")),
            *(
                f"S{n},{month},billed_metered,{demands[n] * 730 * random.uniform(0.7, 0.85):.0f}"
                for month in sorted({f"{day:%Y-%m}" for day in days})
                for n in numbers
            ),
        ],
        "inbox/last.csv": [
            "time,sensor,value",
            *(
                f"{LAST} {hour:02}:00,{kind}{n},{level * random.normal(1, 0.02):.2f}"
                for hour in range(24)
                for n in numbers
                for kind, level in (("F", demands[n] * _cycle(hour)), ("P", 4))
            ),
        ],
    }
    (folder / "inbox").mkdir(parents=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    return load_site(folder)


def _outline(number: int, random: np.random.Generator) -> dict[str, object]:
    row, column = divmod(number, 40)
    centre, angles = (2 + 0.015 * column, 48.5 + 0.01 * row), np.linspace(0, 2 * np.pi, _CORNERS, endpoint=False)
    reach = random.uniform(0.85, 1, (_CORNERS, 1)) * (0.0075, 0.005)
    ring = (centre + reach * np.column_stack([np.cos(angles), np.sin(angles)])).tolist()
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    return {"type": "Feature", "properties": {"name": f"S{number}"}, "geometry": geometry}


def _cycle(hour: np.ndarray | int) -> np.ndarray:
    return np.asarray(1 - 0.4 * np.cos((hour - 3) * np.pi / 12))


def _alerts(site: Site, days: list[date], random: np.random.Generator) -> dict[date, list[Alert]]:
    """Those that are open on each day, as they stand at its end. S0 has a burst that is still open."""
    calendar, count, open_on = site.calendar, len(site.sectors), defaultdict(list)
    places = random.choice(count * len(days), round(ALERTS_A_SECTOR_DAY * count * len(days)), replace=False)
    events = [(*divmod(int(place), count), int(random.integers(4)), int(random.integers(1, 10))) for place in places]
    for start, n, sort, length in [*events, (len(days) - 2, 0, 0, 9)]:
        onset, flow = calendar.midnight(days[start]) + 2 * HOUR, round(random.uniform(1, 15), 1)
        detector, kind, sensor, why = (
            ("losses", "burst", None, evidence("loss_burst", flow=flow, share=20.0, onset_at=onset)),
            ("losses", "leak", None, evidence("loss_leak", before=20.0, after=20 + flow, days=9)),
            ("faults", "sensor_fault", f"F{n}", evidence("health_fault_silent", hours=6, since_at=onset)),
            ("low-pressure", "pressure", f"P{n}", evidence("health_check_failed", worst_at=onset)),
        )[sort]
        alert, end = Alert(detector, kind, f"S{n}", sensor, onset, onset + 3 * HOUR, evidence=why), onset + length * DAY
        for day in days[start : start + length + 1]:
            midnight = calendar.span(day).end
            volume = flow * (min(end, midnight) - onset) / HOUR
            so_far = alert if sensor else replace(alert, flow_m3h=flow, volume_m3=volume, confidence=0.9)
            open_on[day].append(replace(so_far, ended_at=end if end <= midnight else None))
    return open_on


def _results(site: Site, day: date, demands: np.ndarray, alerts: list[Alert], random: np.random.Generator) -> Results:
    span, count = site.calendar.span(day), len(demands)
    hours = (span.end - span.start) // HOUR
    season = 1 + 0.15 * np.sin(2 * np.pi * (day.timetuple().tm_yday - 110) / 365)
    expected = (season * _cycle(np.arange(hours))[:, None] * demands).round(1)
    flows = (expected * random.normal(1, 0.02, expected.shape)).round(1)
    for alert in (each for each in alerts if each.flow_m3h and each.ended_at is None):
        flows[:, int(str(alert.sector)[1:])] += alert.flow_m3h
    pressures = random.normal(4, 0.05, flows.shape).round(2)
    sectors, meters, loggers = ([f"{kind}{n}" for n in range(count)] for kind in "SFP")
    iris = [Identifiers(site.name).prefix("sensor") + name for name in meters + loggers]
    values = np.hstack([flows, pressures])
    summary = {"hours": float(hours), "coverage": 1.0, "assessment": "final", "day": day}
    sector_days = {name: pa.repeat(value, count) for name, value in summary.items()} | {
        "sector": sectors,
        "volume_m3": flows.sum(0),
        "mean_inflow_m3h": flows.mean(0),
        "night_flow_m3h": flows[2:4].mean(0),
    }
    counts, passed = {"good": 1.0, "suspect": 0.0, "usable": 1.0}, {"breached": False, "doubted": False}
    return {
        ALERTS: alert_table(alerts, span.end),
        SECTOR_DAYS: stamped(pa.table(sector_days), span.end),
        "rule_sensor_hours": _hourly(span, "sensor", iris, **counts, mean=values, low=values, high=values),
        "evidence_losses": _hourly(
            span, "sector", sectors, measured_m3h=flows, expected_m3h=expected, noise_m3h=1.0, hours_to_learn=0
        ),
        "evidence_check_faults": _hourly(
            span, "sensor", meters + loggers, sector="", value=values, limit=0.0, **passed
        ),
        "evidence_check_low-pressure": _hourly(
            span, "sensor", loggers, sector="", value=pressures, limit=2.0, **passed
        ),
    }


def _hourly(span: Span, kind: str, names: list[str], **columns: object) -> pa.Table:
    """A column is one value, or a matrix of hours by names."""
    ends = np.arange(span.start + HOUR, span.end + 1, HOUR)
    size = len(ends) * len(names)
    keys = {
        END: pa.array(ends.repeat(len(names))).view(TIMESTAMP),
        kind: pa.concat_arrays([pa.array(names)] * len(ends)),
    }
    cells = {
        name: each.ravel() if isinstance(each, np.ndarray) else pa.repeat(each, size) for name, each in columns.items()
    }
    return pa.table(keys | cells)


def _operate(site: Site, random: np.random.Generator) -> None:
    """Crews have had a word on most alerts that are over, and have planned work twice a year in each sector."""
    with open_journal(site) as journal, journal.transaction():
        for each in journal.alerts():
            alert = each.alert
            if alert.ended_at and random.random() < 0.8:
                journal.add_status(each.id, Status("acknowledged", "Crew sent", alert.detected_at, alert.flow_m3h))
                journal.add_status(each.id, Status("repaired", None, alert.ended_at, alert.flow_m3h))
            if random.random() < 0.25:
                period = Span(alert.started_at - 20 * DAY, alert.started_at - 19 * DAY)
                journal.add_work([str(alert.sector)], period, "Hydrant flush", 10)
