import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.sites import TOWN, alerts, deliver, make_site, run, text_of, town_flows

DAY = "2024-01-20"
GAUGE = 'P1 = { measures = "pressure", unit = "bar", sector = "South" }\n\n[sectors]'


@pytest.fixture(scope="module")
def flushed(tmp_path_factory):
    """On the last day South is flushed from 06:00 to 11:00, and North begins to lose water at 08:00."""
    site = make_site(tmp_path_factory.mktemp("work"), TOWN.replace("[sectors]", GAUGE), "cost = { per_m3 = 0.5 }")
    table = town_flows(burst=f"{DAY} 08:00")
    table["P1"] = (4.5 - table["F1"] / 100).round(3)
    table.loc[f"{DAY} 06:00" : f"{DAY} 10:00"] += [12, 12, -2.7]
    deliver(site, table)
    run(site, DAY)
    return site


@pytest.fixture
def site(flushed, tmp_path):
    return shutil.copytree(flushed, tmp_path / "site")


def add(cli, site, sector, since, until, *more, code=0):
    return cli("work", "add", site, "--sector", sector, "--from", since, "--until", until, *more, code=code)


def report(cli, site):
    return text_of(site / cli("report", site).out.strip())


def test_work_entered_after_the_fact_explains_its_alerts_until_it_is_removed(cli, site, monkeypatch):
    monkeypatch.setenv("USER", "ana")
    assert "2 alerts need action" in report(cli, site)
    for _ in range(2):
        assert add(cli, site, "south", f"{DAY} 6:00", "11:00", "--note", "=<b>flush", "--flow", 10).out == "W-1\n"
    rows = list(csv.DictReader(cli("alerts", site, "--format", "csv").out.splitlines()))
    assert {(row["kind"], row["sector"], row["status"], row["explained_by"]) for row in rows} == {
        ("pressure", "South", "open", "W-1"),
        ("burst", "South", "open", "W-1"),
        ("burst", "North", "open", ""),
    }
    page = report(cli, site)
    assert "1 alert needs action" in page
    assert "2 alerts are explained by planned work" in page
    assert "South W-1 =<b>flush 20 Jan 2024, 06:00 – 11:00, 10.0 m³/h expected, entered by ana" in page
    (listed,) = csv.DictReader(cli("work", "list", site, "--format", "csv").out.splitlines())
    assert (listed["note"], len(listed["explains"].split())) == ("'=<b>flush", 2)

    cli("work", "remove", site, "w-1")
    assert not any(alert["explained_by"] for alert in alerts(site))
    assert "W-1" not in cli("work", "list", site).out + report(cli, site)
    assert json.loads(cli("work", "list", site, "--all", "--format", "json").out)[0]["removed_by"] == "ana"


def test_a_loss_that_outlasts_its_work_says_so_and_idle_work_is_listed_on_its_day(cli, site):
    assert "went on well after" in add(cli, site, "North", f"{DAY} 08:00", "10:00").err
    add(cli, site, "North", "2024-01-21", "2024-01-21", "--note", "tomorrow")
    page = report(cli, site)
    assert "It began during planned work W-1, but went on well after that ended (20 Jan 2024, 10:00)" in page
    assert "Planned work North W-1" in page
    assert "tomorrow" not in page


def test_one_alert_whole_and_those_to_act_on(cli, site):
    burst, pressure = json.loads(cli("alerts", site, "--needs-action", "--format", "json").out)
    assert (burst["sector"], pressure["kind"], pressure["cost_per_day"]) == ("North", "pressure", None)
    assert burst["cost_per_day"] == pytest.approx(24 * 0.5 * burst["flow_m3h"], abs=0.01)
    cli("alert", site, burst["id"], "--status", "acknowledged", "--note", "crew sent")
    cli("alert", site, burst["id"], "--status", "dismissed")
    shown = " ".join(cli("alert", site, burst["id"].lower()).out.split())
    assert "at 0.5 a cubic metre" in shown
    assert "needs_action no" in shown
    assert shown.index("detected ") < shown.index("acknowledged") < shown.index("crew sent") < shown.rindex("dismissed")
    left = cli("alerts", site, "--needs-action", "--format", "ttl").out
    assert (burst["id"] in left, pressure["id"] in left) == (False, True)
    assert max(map(len, cli("alerts", site).out.splitlines())) < 130


@pytest.mark.parametrize(
    ("since", "until", "period"),
    [
        ("2024-01-20", "2024-01-20", "2024-01-20T00:00:00+01:00,2024-01-21T00:00:00+01:00"),
        ("2024-01-20 22h", "2:30", "2024-01-20T22:00:00+01:00,2024-01-21T02:30:00+01:00"),
        ("2024-01-20T08:00:00Z", "2024-01-20 24:00", "2024-01-20T09:00:00+01:00,2024-01-21T00:00:00+01:00"),
        ("2024-10-27 02:15", "02:45", "2024-10-27T02:15:00+02:00,2024-10-27T02:45:00+01:00"),
    ],
)
def test_times_are_in_the_sites_zone(cli, tmp_path, since, until, period):
    add(cli, make_site(tmp_path), "North", since, until, "--sector", "South")
    assert f'W-1,"North, South",{period},' in cli("work", "list", tmp_path, "--format", "csv").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("Nort", DAY, DAY), 'Did you mean "North"?'),
        (("North", "20/01/2024", DAY), 'the start takes a time such as "2024-01-15 09:00"'),
        (("North", "09:00", DAY), "the start takes a time"),
        (("North", DAY, f"{DAY} 25:00"), "the end takes a time"),
        (("North", DAY, "9999-12-31"), "must lie between"),
        (("North", f"{DAY} 09:00", f"{DAY} 09:00"), "is not after the start"),
        (("North", DAY, "2025-01-20"), "the most is 90"),
        (("North", DAY, DAY, "--flow", "nan"), "a flow above zero"),
    ],
)
def test_mistakes_in_work(cli, tmp_path, arguments, cause):
    assert cause in add(cli, make_site(tmp_path), *arguments, code=2).err


def test_other_mistakes(cli, tmp_path):
    assert 'no work "W-1"' in cli("work", "remove", make_site(tmp_path), "W-1", code=2).err
    assert "the note is empty" in cli("alert", tmp_path, "A-0", "--note", " ", code=2).err
    assert "no day has been run" in cli("report", tmp_path, code=2).err


def test_the_manuals_commands(cli, site):
    page = (Path(__file__).parents[2] / "docs/reference/alerts.md").read_text(encoding="utf-8")
    lines = page.split("```sh\n")[1].split("```")[0].replace("riverside", shlex.quote(str(site))).splitlines()
    printed = [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]
    assert re.search(r"W-1 +North .* A-\w+ .*Flushing", printed[3])
