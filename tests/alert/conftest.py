"""A site with an alert of each kind, whose losses and repairs are known."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.consoles import open_console
from tests.sites import alerts, deliver, demand, make_site, run, times
from waves.rollup import fill, open_rollup
from waves.site import load_site

FIRST, LAST = "2024-01-01", "2024-02-20"
# The flow that each sector loses, from when, and until when.
LOSSES = {
    "Mended": (10, "2024-01-20 10:00", "2024-01-25 13:00"),
    "Quick": (25, "2024-01-29 08:00", "2024-01-29 19:00"),
    "Old": (12, "2024-01-17 10:00", None),
    "Failed": (14, "2024-02-12 10:00", None),
    "Halved": (20, "2024-02-08 10:00", None),
}
SECTORS = (*LOSSES, "Slow", "Frozen", "Sound")
RULE = "alert busy when avg(flow) over 1 h > 200 m3/h per sensor\n"


def make_valley(folder):
    meters = "".join(f'{name} = {{ measures = "flow", unit = "m3/h" }}\n' for name in (*SECTORS, "Trunk"))
    others = """
        P1 = { measures = "pressure", unit = "bar", sector = "Sound" }
        P2 = { measures = "pressure", unit = "bar" }
        Villa = { measures = "volume", unit = "L", customer = true }
    """
    sectors = "".join(f'{name} = {{ in = ["{name}"] }}\n' for name in SECTORS)
    make_site(folder, f"[sensors]\n{meters}{others}\n[sectors]\n{sectors}", "[cost]\nper_m3 = 0.5\ncurrency = '€'")
    (folder / "rules.waves").write_text(RULE)

    index = times(FIRST, LAST)
    table = pd.DataFrame({name: demand(index, 50, seed) for seed, name in enumerate((*SECTORS, "Trunk"))})
    for name, (flow, since, until) in LOSSES.items():
        table.loc[since:until, name] += flow
    table.loc["2024-02-14 10:00":, "Halved"] -= 10
    growing = table.loc["2024-01-20":"2024-02-08 11:00"].index
    table.loc[growing, "Slow"] += np.minimum(6, np.linspace(0, 8, len(growing)))
    table.loc["2024-02-18 06:00":, "Frozen"] = 47.0
    table.loc["2024-01-05":, "Trunk"] += 150
    table["P1"], table["P2"] = demand(index, 3, 20), demand(index, 2, 21)
    table.loc["2024-02-19 06:00":, "P1"] -= 1
    table["Villa"] = np.where(index.hour > 6, 20, 0) + np.where(index >= "2024-02-12", 8, 0)
    deliver(folder, table.round(3))
    run(folder, FIRST, LAST)
    with open_rollup(site := load_site(folder)) as rollup:
        list(fill(site, rollup))
    return folder


@pytest.fixture(scope="session")
def valley(tmp_path_factory):
    return make_valley(tmp_path_factory.mktemp("valley"))


@pytest.fixture(scope="session")
def ids(valley):
    """Of the first alert on each sensor, or else sector. A customer's meter is `customer`."""
    rows = sorted(alerts(valley), key=lambda row: (bool(row["sensor"]), -row["detected_at"].timestamp()))
    return {(row["sensor"] or row["sector"]).partition("/")[0]: row["id"] for row in rows}


@pytest.fixture(scope="module")
def console(valley, tmp_path_factory):
    with open_console(shutil.copytree(valley, tmp_path_factory.mktemp("copy") / "valley")) as opened:
        yield opened


@pytest.fixture(scope="module")
def duty(console):
    return console.signed_in("operator", customers=True, name="duty")
