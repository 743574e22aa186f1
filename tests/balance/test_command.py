"""From exports to the printed balance, over a night when the clocks change."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.sites import deliver, make_site, run, times

BODY = """
[sensors]
F1 = { measures = "flow", unit = "m3/h", clean = false }
F2 = { measures = "flow", unit = "m3/h", clean = false }
Dupont = { measures = "index", unit = "m3", customer = true, sector = "South" }
Durand = { measures = "index", unit = "m3", customer = true, sector = "South" }
Dairy = { measures = "flow", unit = "m3/h", customer = true }

[sectors]
North = { in = ["F1"], out = ["F2", "Dairy"], connections = 1 }
South = { in = ["F2"], connections = 2 }
"""
DAYS = ("--day", "2024-03-30", "--to", "2024-03-31")
HOURS = 47


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("site"), BODY)
    table = pd.DataFrame({"F1": 70.0, "F2": 20.0, "Dairy": 8.0}, times("2024-03-29", "2024-04-02"))
    hours = np.arange(len(table))
    table["Dupont"] = 100 + 2.0 * hours
    # Read every 36 hours, so that its intervals cross midnights and both ends of the range.
    table["Durand"] = np.where(hours % 36 == 5, 100 + 10.0 * hours, np.nan)
    deliver(folder, table)
    run(folder, "2024-03-29", "2024-04-02")
    return folder


def figures(cli, site, *options):
    rows = json.loads(cli("balance", site, *options, "--format", "json").out)
    return {(row["sector"], row["figure"]): row for row in rows}


def test_volumes_count_in_the_days_of_their_intervals(cli, site):
    printed = cli("balance", site, *DAYS, "--format", "json").out
    found = {(row["sector"], row["figure"]): row["value"] for row in json.loads(printed)}
    expected = {
        (None, "system_input"): 70,
        (None, "exported"): 0,
        (None, "billed_metered"): 20,
        ("North", "exported"): 20,
        ("North", "supplied"): 50,
        ("South", "billed_metered"): 12,
    }
    assert {key: found[key] / HOURS for key in expected} == pytest.approx(expected)
    assert found[None, "rendement"] is None
    assert not re.search("Dupont|Durand|Dairy", printed)


def test_a_meters_missing_hours_count_at_its_own_rate_or_not_at_all(cli, site):
    last_day = ("--day", "2024-04-02", "--sector", "South")
    unknown = figures(cli, site, *last_day)["South", "billed_metered"]
    assert unknown["value"] is None and "too few readings" in unknown["note"]
    estimated = figures(cli, site, *last_day, "--min-coverage", "50")["South", "billed_metered"]
    assert estimated["value"] == pytest.approx(24 * 12)
    assert estimated["coverage"] == pytest.approx((2 * 23 + 10 * 18) / (12 * 24))


def test_the_manuals_ledger(cli, site, tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/balance.md").read_text(encoding="utf-8")
    (tmp_path / "ledger.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.S)[1])
    table = cli("balance", site, *DAYS, "--by", "day", "--volumes", tmp_path / "ledger.csv").out
    assert re.search(r"System input, m3 +1,680 +1,610", table)
    assert re.search(r"Rendement \(P104.3\), % +\d", table)
    assert "Set mains_km in site.toml. (Whole site, North, South)" in table


def test_purged_readings_are_not_a_smaller_consumption(cli, site, tmp_path):
    copy = make_site(shutil.copytree(site, tmp_path / "site"), BODY, "customer_retention_days = 2")
    run(copy, "2024-04-02")
    found = figures(cli, copy, *DAYS)
    assert found["South", "billed_metered"]["value"] is None and "purged" in found["South", "billed_metered"]["note"]
    assert found["South", "supplied"]["value"] == pytest.approx(20 * HOURS)


def test_mistakes(cli, site, tmp_path):
    assert 'Did you mean "North"' in cli("balance", site, *DAYS, "--sector", "Nort", code=2).err
    assert "ledger" in cli("balance", site, *DAYS, "--out", site / "balance.csv", code=2).err
    assert "waves run" in cli("balance", make_site(tmp_path), *DAYS, code=2).err
    assert not (tmp_path / "var").exists()
