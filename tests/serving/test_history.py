"""A morning leaves alone what is long over, and ends as one that went through all of it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import waves
from tests.sites import alerts, deliver, make_site, run, town_flows
from waves.ingest import inbox
from waves.lake import Days, open_lake
from waves.serving import alert_graph, publish
from waves.serving.journal import open_journal
from waves.serving.rebuild import rebuild_store
from waves.serving.store import open_store

EVE, DAY = "2024-01-27", "2024-01-28"


def flows(old_burst=True):
    """North's burst is over by the 20th. South's begins on the eve."""
    table = town_flows(last=DAY)
    table.loc["2024-01-18 02:00":"2024-01-19 12:00", "F1"] += 10 * old_burst
    table.loc[f"{EVE} 02:00" :, ["F1", "F2"]] += 8
    return table


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("past"))
    for day, rows in flows()[:EVE].groupby(lambda at: at.date()):
        deliver(site, rows, f"{day}.csv")
    run(site, EVE)
    assert [(each["sector"], bool(each["ended_at"])) for each in alerts(site)] == [("North", True), ("South", False)]
    return site


@pytest.fixture
def site(past, tmp_path):
    deliver(site := shutil.copytree(past, tmp_path / "site"), flows()[DAY:], f"{DAY}.csv")
    return site


def spy(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)

    def noting(*arguments, **options):
        calls.append((arguments, result := function(*arguments, **options)))
        return result

    monkeypatch.setattr(owner, name, noting)
    return calls


def assert_as_after_a_whole_merge(folder):
    def held():
        with open_journal(site) as journal, open_store(site) as store:
            graph = alert_graph.AlertGraph(site, is_personal=False).name
            triples = store.query(f"CONSTRUCT {{ ?s ?p ?o }} FROM {graph} WHERE {{ ?s ?p ?o }}", graph.value)
            return journal.alerts(), set(triples)

    site = waves.load_site(folder)
    before = held()
    with closing(sqlite3.connect(folder / "var/journal.sqlite")) as journal, journal:
        journal.execute("DELETE FROM merged_with")
    with open_lake(site) as lake:
        publish(lake)
    rebuild_store(site)
    assert held() == before


def test_old_exports_and_alerts_are_neither_looked_up_nor_written(site, monkeypatch):
    exports, read = spy(monkeypatch, inbox, "_is_new"), spy(monkeypatch, Days, "alerts")
    written = spy(monkeypatch, alert_graph, "alert_row")
    run(site, DAY)
    assert {file.name for (_, file), _ in exports} == {f"inbox/{DAY}.csv"}
    assert {alert.sector for _, found in read for alert, _ in found} == {"South"}
    assert [case.alert.sector for (_, case, _), _ in written] == ["South"]
    assert_as_after_a_whole_merge(site)


def test_a_correction_reaches_an_old_alert(site):
    deliver(site, flows(old_burst=False)["2024-01-18":"2024-01-19"], "corrected.csv")
    run(site, DAY)
    with open_journal(waves.load_site(site)) as journal:
        assert [each.verdict for each in journal.alerts()] == ["retracted", "confirmed"]
    assert_as_after_a_whole_merge(site)


def test_a_new_price_of_water_reaches_an_old_alert(site):
    with (site / "site.toml").open("a") as settings:
        settings.write('\n[cost]\nper_m3 = 2\ncurrency = "€"\n')
    run(site, DAY)
    old = alerts(site)[0]
    assert old["cost_per_day"] == pytest.approx(48 * old["flow_m3h"], abs=0.01)
    assert_as_after_a_whole_merge(site)
