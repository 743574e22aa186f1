import multiprocessing
import os
import shutil
import signal
from datetime import date

import pytest

import waves
from tests.archives import send
from tests.lineage.traces import (
    bytes_of,
    described,
    forget_catalog,
    impact,
    lineage,
    parents,
    references,
    versions,
)
from tests.sites import TOWN, deliver, make_site, run, town_flows
from waves.catalog.store import NotCatalogued
from waves.ingest import ingest
from waves.lake import Days, open_lake
from waves.morning import graph_of
from waves.results import Alert
from waves.schedule import Morning
from waves.serving.journal import open_journal
from waves.serving.records import Published
from waves.timeline import HOUR

DAY, BURST = "2024-01-20", "2024-01-18 02:00"
RULE = "alert busy when avg(flow) over 1 h > {} m3/h per sensor\n"


@pytest.fixture(scope="module")
def once_run(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("lineage") / "town", head='[schedule]\nengine = "duckdb"')
    (site / "rules.waves").write_text(RULE.format(900))
    deliver(site, town_flows(burst=BURST))
    (site / "inbox/notes.csv").write_text("nothing,to\nread,here\n")
    run(site, DAY)
    return site


@pytest.fixture
def site(once_run, tmp_path):
    return shutil.copytree(once_run, tmp_path / "town")


def burst_of(site):
    return next(iter(versions(site, "alert")))


def runs_of(site):
    return sorted((lineage(site, name).subject for name in versions(site, "run")), key=lambda each: each.created_at)


def test_a_run_catalogues_all_that_it_reads_and_makes(once_run):
    _, profile, attributes = described(once_run, "inbox/export.csv")
    assert (profile.columns, profile.media_type) == (["time", "F1", "F2"], "text/csv")
    assert (attributes["sector"], attributes["sensor"], attributes["month"]) == (
        ["North", "South"],
        ["F1", "F2"],
        ["2024-01"],
    )
    _, profile, attributes = described(once_run, "inbox/notes.csv")
    assert profile.problem
    assert attributes["state"] == ["set aside"]

    report = lineage(once_run, f"reports/{DAY}")
    assert bytes_of(once_run, report.subject) == (once_run / f"var/reports/{DAY}/index.html").read_bytes()
    assert (references(report, "day"), references(report, "alert")) == ([f"days/{DAY}@1"], [f"{burst_of(once_run)}@1"])
    (recorded,) = runs_of(once_run)
    assert references(report, "run") == references(lineage(once_run, DAY), "run") == [recorded.reference]
    assert [(each["name"], each["outcome"]) for each in recorded.properties["steps"]] == [
        (name, "done") for name in ("ingest", "replay", "publish", "report")
    ]
    assert "site.toml@1" in [each.reference for each in lineage(once_run, "inbox/export.csv").co_parents]


def test_a_rerun_makes_no_version_and_an_edited_rule_one_for_the_days_that_it_ran_on(site):
    kinds = ("export", "rule", "settings", "day", "alert", "report")
    before = [versions(site, kind) for kind in kinds]
    run(site, DAY)
    assert [versions(site, kind) for kind in kinds] == before

    (site / "rules.waves").write_text(RULE.format(90))
    run(site, DAY)
    for day, limit in (("2024-01-19", 900), (f"{DAY}@1", 900), (DAY, 90)):
        (rule,) = (each.entry for each in parents(lineage(site, day), "rule") if each.entry.name == "rules/busy")
        assert bytes_of(site, rule).decode() == RULE.format(limit).strip()
    found = impact(site, "rules/busy")
    assert [(str(each.day), each.rules, each.figures) for each in found.days] == [(DAY, ["busy"], [])]
    assert ({each.change for each in found.alerts}, found.same_alerts) == ({"appeared"}, 1)
    assert not parents(lineage(site, found.alerts[0].after.reference), "baseline")


def test_a_correction_under_another_name_is_linked_and_retracts_the_alert_at_its_publication(cli, site):
    deliver(site, town_flows()["2024-01-18":"2024-01-20"], "corrected.csv")
    morning = Morning(waves.load_site(site), date.fromisoformat(DAY), "scheduled")
    morning.ingest()
    assert impact(site, "inbox/corrected.csv").waiting.days == 3
    morning.replay()
    found = impact(site, "inbox/corrected.csv")
    assert (found.changed_days, found.awaits_publication, found.alerts) == (3, True, [])
    assert [each.reference for each in found.outdated_reports] == [f"reports/{DAY}@1"]
    morning.publish()
    morning.report()

    found = impact(site, "inbox/corrected.csv")
    assert [each.reference for each in found.corrects] == ["inbox/export.csv@1"]
    assert [(each.change, each.after.name) for each in found.alerts] == [("retracted", burst_of(site))]
    assert (found.awaits_publication, found.outdated_reports) == (False, [])
    assert f"raised it are in the lineage of {burst_of(site)}@1" in cli("lake", "lineage", site, burst_of(site)).out
    assert burst_of(site) in cli("lake", "search", site, "casse", "18/01/2024", "--where", "kind=alert").out
    compared, day = (
        cli("lake", verb, site, name).out for verb, name in (("diff", f"days/{DAY}"), ("show", f"days/{DAY}@1"))
    )
    assert "sectors.North.night_flow_m3h" in compared and "alerts.1.flow_m3h" in compared
    assert "night_flow_m3h" in day and "{" not in day
    scheduled = runs_of(site)[1]
    assert (scheduled.version, scheduled.properties["outcome"]) == (1, "done")
    assert references(lineage(site, "2024-01-18"), "run") == [scheduled.reference]


def test_what_was_only_computed_again_or_went_on_has_not_changed(site):
    flows = town_flows(burst=BURST)
    flows.loc["2024-01-02 15:00", "F2"] += 0.01
    deliver(site, flows)
    deliver(site, town_flows("2024-01-21", "2024-01-21", burst="2024-01-21"), "next.csv")
    run(site, "2024-01-21")
    found = impact(site, "inbox/export.csv")
    assert str(found.days[0].day) == "2024-01-02"
    assert (found.changed_days + found.same_days, found.same_days >= 15) == (19, True)
    volumes = [each for alert in found.alerts for each in alert.figures if each.name == "volume_m3"]
    assert all(each.after == pytest.approx(each.before, rel=0.01) for each in volumes)
    assert found.changed_alerts + found.same_alerts == 1


def test_an_old_lake_is_catalogued_on_first_use(cli, site):
    forget_catalog(site)
    alert = lineage(site, burst_of(site))
    assert references(parents(alert, "evidence")[0], "readings") == ["inbox/export.csv@1"]
    assert (references(alert, "rule"), references(alert, "equivalent")) == (["rules/losses@1"], ["site.toml@1"])
    assert alert.not_kept == ["settings"]
    assert described(site, "inbox/export.csv")[2]["sensor"] == ["F1", "F2"]

    forget_catalog(site)
    (site / "rules.waves").write_text(RULE.format(90))
    make_site(site, TOWN.replace("m3/h", "L/s"))
    day = lineage(site, DAY)
    assert ({each.role for each in day.parents}, day.not_kept) == (
        {"previous", "readings", "run"},
        ["rule", "settings"],
    )
    assert "not kept: the text of the rules" in cli("lake", "lineage", site, DAY).out


def die_at_the_commit(site):
    commit = Days.commit

    def deadly(*arguments):
        commit(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    Days.commit = deadly
    run(site, DAY)


@pytest.mark.slow
def test_a_run_killed_after_its_commit_keeps_its_rule_though_the_next_replaces_its_day(site):
    (site / "rules.waves").write_text(RULE.format(800))
    process = multiprocessing.get_context("spawn").Process(target=die_at_the_commit, args=(site,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    (site / "rules.waves").write_text(RULE.format(700))
    run(site, DAY)

    killed = lineage(site, f"{DAY}@2")
    (rule,) = (each.entry for each in parents(killed, "rule") if each.entry.name == "rules/busy")
    assert (b"800" in bytes_of(site, rule), killed.not_kept) == (True, [])
    assert parents(killed, "run")[0].entry.properties["outcome"] == "stopped"
    assert "rules/busy@3" in references(lineage(site, DAY), "rule")


def test_a_failed_run_is_catalogued_with_its_cause(site):
    with pytest.raises(waves.InputError):
        run(site, "2067-01-01")
    failed = runs_of(site)[1]
    assert (failed.properties["outcome"], "has not begun" in failed.properties["cause"]) == ("failed", True)
    assert described(site, failed.name)[2]["state"] == ["failed"]


def test_a_broken_catalog_fails_no_run_and_a_reader_waits_for_none(site, caplog):
    catalog = site / "var/lake/catalog.sqlite"
    sound = catalog.read_bytes()
    catalog.write_bytes(b"not a database" * 100)
    deliver(site, town_flows("2024-01-21", "2024-01-21"), "next.csv")
    assert run(site, "2024-01-21").report.exists()
    assert "The catalog is not up to date" in caplog.text
    catalog.write_bytes(sound)
    with open_lake(waves.load_site(site)):
        assert "days/2024-01-21" not in versions(site, "day")
    assert references(lineage(site, "2024-01-21"), "readings") == ["inbox/next.csv@1"]


def test_settings_edited_after_they_were_loaded_are_not_taken_for_those_used(site):
    loaded = waves.load_site(site)
    make_site(site, TOWN.replace("m3/h", "L/s"))
    deliver(site, town_flows("2024-01-21", "2024-01-21"), "next.csv")
    waves.run(loaded, date(2024, 1, 21), engine="duckdb")
    day = lineage(site, "2024-01-21")
    assert (references(day, "settings"), day.not_kept) == ([], ["settings"])


def test_a_report_written_again_is_a_new_version(cli, site):
    cli("alert", site, burst_of(site).removeprefix("alerts/"), "--status", "acknowledged")
    cli("report", site)
    assert versions(site, "report") == {f"reports/{DAY}": 2}


def test_a_live_alert_leads_to_its_readings_once_they_are_delivered(cli, site):
    onset = waves.load_site(site).calendar.midnight(date(2024, 1, 21)) + HOUR
    alert = Alert("losses", "burst", "South", None, onset, onset + HOUR, flow_m3h=8.0)
    with open_journal(waves.load_site(site)) as journal, journal.transaction():
        journal.save([Published("A-0123456789", alert, onset + HOUR, "provisional", "speed", raised_layer="speed")])
    assert lineage(site, "A-0123456789").parents == []
    send(site, town_flows("2024-01-21", "2024-01-21"))
    cli("import", site)
    (live,) = lineage(site, "A-0123456789").parents
    assert (live.role, live.holds_subject, live.entry.properties["is_live"]) == ("live", True, True)
    assert "raised by the speed layer" in cli("lake", "lineage", site, "A-0123456789").out


def test_customers_are_hidden_even_if_they_are_declared_late(tmp_path):
    meter = '[sensors]\nDupont = {{ measures = "flow", unit = "m3/h"{} }}'
    site = make_site(tmp_path, TOWN.replace("[sensors]", meter.format("")))
    (site / "rules.waves").write_text(RULE.format(500))
    deliver(site, flows := town_flows(DAY, DAY))
    deliver(site, flows[["F1"]].rename(columns={"F1": "Dupont"}) * 20, "meters.csv")
    run(site, DAY)
    alert = burst_of(site)
    assert lineage(site, alert, personal=False).subject.properties["sensor"] == "Dupont"

    make_site(site, TOWN.replace("[sensors]", meter.format(", customer = true")))
    for name in (alert, "inbox/meters.csv", "site.toml", f"reports/{DAY}"):
        with pytest.raises(NotCatalogued, match="has no"):
            lineage(site, name, personal=False)
    run(site, DAY)
    day = lineage(site, DAY, personal=False)
    assert [(each.entry.name, bool(each.entry.sha256)) for each in parents(day, "readings")] == [
        (None, True),
        ("inbox/export.csv", True),
    ]
    with waves.lineage.catalogued(waves.load_site(site)) as catalog:
        said = [line for line in catalog.db.iterdump() if "dupont" in line.lower()]
    assert [line for line in said if not line.startswith('INSERT INTO "collections"')] == []


@pytest.mark.parametrize("before", ["", '[sensors]\nMartin = { measures = "flow", unit = "m3/h", customer = true }'])
def test_an_export_is_hidden_as_soon_as_its_unknown_tag_is_declared_a_customers(tmp_path, before):
    site = make_site(tmp_path, TOWN.replace("[sensors]", before or "[sensors]"))
    deliver(site, town_flows(DAY, DAY).assign(Dupont=0.5))
    with open_lake(waves.load_site(site)) as lake:
        ingest(lake, date.fromisoformat(DAY))
    assert lineage(site, "inbox/export.csv", personal=False).subject.sha256

    meter = '[sensors]\nDupont = { measures = "flow", unit = "m3/h", customer = true }'
    make_site(site, TOWN.replace("[sensors]", meter))
    with pytest.raises(NotCatalogued, match="has no"):
        lineage(site, "inbox/export.csv", personal=False)


def test_a_rule_that_is_edited_once_the_run_has_read_it_is_not_named(site, monkeypatch):
    def read_then_edit(lake):
        graph = graph_of(lake)
        (site / "rules.waves").write_text(RULE.format(1234))
        return graph

    (site / "rules.waves").write_text(RULE.format(800))
    monkeypatch.setattr("waves.morning.graph_of", read_then_edit)
    run(site, DAY)
    day = lineage(site, DAY)
    kept = b"".join(bytes_of(site, each.entry) for role in ("rule", "settings") for each in parents(day, role))
    assert (b"> 800" in kept, b"> 1234" in kept) == (True, False)
    assert "settings" in day.not_kept


def test_an_unknown_name_gets_one_message(cli, once_run):
    assert 'no "days/2030-01-01"' in cli("lake", "lineage", once_run, "2030-01-01", code=2).err
    assert "has no version 9" in cli("lake", "impact", once_run, "site.toml@9", code=2).err
