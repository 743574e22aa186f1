"""One town for the pages of sectors and sensors: ten weeks, with a burst, a silence, a spike and a customer."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.consoles import open_console
from tests.sites import deliver, demand, make_site, run, town_flows
from waves import clock, load_site
from waves.rollup import fill, open_rollup
from waves.timeline import instant

ODD = '=Île/haute <b>"50%"?'

SETTINGS = f"""
[sensors]
F1 = {{ measures = "flow", unit = "m3/h", aliases = ["Débit nord"] }}
F2 = {{ measures = "flow", unit = "m3/h" }}
C1 = {{ measures = "index", unit = "m3" }}
P1 = {{ measures = "pressure", unit = "bar", sector = "North" }}
P2 = {{ measures = "pressure", unit = "bar" }}
P10 = [
    {{ measures = "pressure", unit = "bar", until = 2024-03-01 }},
    {{ measures = "pressure", unit = "bar", from = 2024-03-01, excluded = "under water" }},
]
Bakery = {{ measures = "index", unit = "m3", sector = "South", customer = true }}

[sectors]
North = {{ in = ["F1"], out = ["F2"], night_use_m3h = 5, mains_km = 20 }}
South = {{ in = ["F2"], connections = 1 }}
'{ODD}' = {{ in = ["C1"] }}
"""

LEDGER = """sector,period,component,volume
North,2024-02,billed_metered,27000
North,2024-03,billed_metered,28000
all,,billed_unmetered,0
all,,unbilled_metered,0
all,,unbilled_unmetered,1%
"""


def square(x, y, side=0.01):
    return {"type": "Polygon", "coordinates": [[[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]]}


def collection(*features, **members):
    listed = [{"type": "Feature", "properties": about, "geometry": shape} for about, shape in features]
    return json.dumps({"type": "FeatureCollection", "features": listed, **members}, ensure_ascii=False)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("town"), SETTINGS, 'outlines = "sectors.geojson"')
    shapes = (({"name": name}, square(2 + n / 100, 48)) for n, name in enumerate(("North", "South", ODD)))
    (folder / "sectors.geojson").write_text(collection(*shapes), encoding="utf-8")
    (folder / "balance.csv").write_text(LEDGER)
    table = town_flows("2024-02-01", "2024-04-10", burst="2024-04-09 01:00", step="30min")
    table["C1"], table["Bakery"] = ((demand(table.index, mean, mean) / 2).cumsum().round(3) for mean in (9, 15))
    table["P1"] = table["P10"] = (4.5 - table["F1"] / 100).round(3)
    table["P2"] = table["P1"].where((table.index.hour % 6 == 0) & (table.index.minute == 0))
    table.loc["2024-03-10 06:00":"2024-03-10 11:30", "P1"] = np.nan
    table.loc["2024-03-11 12:00", "P1"] = 9999
    table.loc["2024-02-10":"2024-02-10 23:30", "F2"] = np.nan
    deliver(folder, table)
    run(folder, "2024-04-10")
    with open_rollup(site := load_site(folder)) as rollup:
        list(fill(site, rollup))
    return folder


@pytest.fixture
def next_morning(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: instant(datetime(2024, 4, 11, 10, tzinfo=UTC)))


@pytest.fixture(scope="session")
def console(town):
    with open_console(town) as console:
        yield console


@pytest.fixture(scope="session")
def viewer(console):
    return console.signed_in("viewer")


@pytest.fixture(scope="session")
def trusted(console):
    return console.signed_in("operator", customers=True)
