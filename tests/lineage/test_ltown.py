"""From an alert to its files, and from a corrected file to the alerts that it changed, on L-Town."""

import json
import shutil

import pandas as pd
import pytest

from tests.lineage.traces import bytes_of, impact, sha256
from tests.sites import run
from waves.lineage.model import Entry
from waves.resources import ONTOLOGY

FLOWS = "inbox/2019_Flows.csv"


def correct(site, first, last, change):
    flows = pd.read_csv(site / FLOWS, sep=";", decimal=",", index_col=0)
    flows.loc[first:last, "p227"] += change
    flows.round(2).to_csv(site / FLOWS, sep=";", decimal=",")


def journal(cli, site):
    return {each["id"]: each for each in json.loads(cli("alerts", site, "--format", "json").out)}


@pytest.mark.parametrize(
    ("days", "last"), [(19, "2019-01-19"), pytest.param(365, "2019-12-31", marks=pytest.mark.slow)]
)
def test_an_alert_leads_to_its_files_and_a_correction_to_what_it_changed(cli, copy_site, days, last):
    site = copy_site("ltown")
    for file in site.glob("inbox/*.csv"):
        file.write_text("".join(file.read_text().splitlines(keepends=True)[: 1 + 288 * days]))
    run(site, last)
    original, settings = sha256(site / FLOWS), shutil.copy(site / "site.toml", site.parent / "as-used.toml")
    (site / "site.toml").write_text(settings.read_text() + "# Edited since.\n")
    burst = next(iter(before := journal(cli, site)))

    traced = json.loads(cli("lake", "lineage", site, burst.lower(), "--format", "json").out)
    by_role = {each["role"]: each for each in traced["parents"]}
    evidence, baseline = by_role["evidence"], by_role["baseline"]
    assert (evidence["entry"]["name"], baseline["last"]["name"], baseline["days"]) == (
        "days/2019-01-15",
        "days/2019-01-14",
        14,
    )
    files = [
        (each["entry"]["sha256"], each["holds_subject"]) for each in evidence["parents"] if each["role"] == "readings"
    ]
    assert files == [(original, True), (sha256(site / "inbox/2019_Levels.csv"), False)]
    used = {each["entry"]["reference"]: Entry(**each["entry"]) for each in evidence["parents"]}
    assert by_role["rule"]["entry"]["reference"] == "rules/losses@1"
    assert bytes_of(site, used["rules/net-inflow@1"]) == (ONTOLOGY / "rules/net-inflow.rspql").read_bytes()
    assert bytes_of(site, used["site.toml@1"]) == settings.read_bytes()
    assert used["L-TOWN.inp@1"].sha256 == sha256(site / "L-TOWN.inp")
    assert "rules/low-chlorine@1" not in used
    assert by_role["run"]["entry"]["properties"]["outcome"] == "done"
    tree = cli("lake", "lineage", site, burst).out
    assert all(each in tree for each in (f"sha256:{original}", "rule: rules/losses@1", "settings: site.toml@1"))

    # The meter had read 25 m3/h too high since the night of the burst.
    correct(site, "2019-01-15 23:00", "2019-01-20", -25)
    assert impact(site, FLOWS).has_newer_file
    cli("import", site)
    waiting = impact(site, FLOWS).waiting
    assert (str(waiting.first), str(waiting.last)) == ("2019-01-15", last)
    run(site, last)

    found, after = impact(site, FLOWS), journal(cli, site)
    assert (found.subject.version, found.waiting, found.changed_days + found.same_days) == (2, None, days - 14)
    assert [str(each.day) for each in found.days[:5]] == [f"2019-01-{day}" for day in range(15, 20)]
    inflow = next(each for each in found.days[1].figures if (each.sector, each.name) == ("AB", "mean_inflow_m3h"))
    assert inflow.before - inflow.after == pytest.approx(25, abs=0.01)
    assert all(each.sector == "AB" for day in found.days for each in day.figures)
    differing = {name for name, alert in after.items() if before.get(name) != alert}
    assert burst in differing
    assert {each.after.properties["id"] for each in found.alerts} == differing
    assert [each.reference for each in found.together_with] == ["site.toml@2"]
    assert f"alerts/{burst}@2" in cli("lake", "impact", site, FLOWS).out
    assert f"Corrected by: {FLOWS}@2." in cli("lake", "impact", site, f"{FLOWS}@1").out
    assert original in cli("lake", "lineage", site, f"{burst}@1").out
