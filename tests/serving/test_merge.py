"""Batch supersedes speed: what publishing a day makes of the live alerts."""

import json
import shutil
from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

import pandas as pd
import pyshacl
import pytest
import rdflib

import waves
from tests.sites import TOWN, ZONE, alerts, deliver, make_site, run, text_of, town_flows
from waves import clock
from waves.adhoc.sparql import ask_store
from waves.lake import Days, open_lake
from waves.morning import rewrite_report
from waves.resources import ONTOLOGY
from waves.results import ALERTS, END, Alert, evidence
from waves.schedule import Morning
from waves.serving import merge, publish
from waves.serving.alerts import list_cases
from waves.serving.live import last_publication, record_live

DAY, NEXT = "2024-01-20", "2024-01-21"
SITE = TOWN.replace("[sectors]", 'P1 = { measures = "pressure", unit = "bar", sector = "North" }\n[sectors]')


def at(when):
    """As "20 03:00", in January 2024."""
    return pd.Timestamp(f"2024-01-{when}", tz=ZONE).value // 1000


def readings(burst=None, last=NEXT):
    table = town_flows(last="2024-01-25", burst=burst and f"2024-01-{burst}")
    return table.assign(P1=(4.5 - table["F1"] / 100).round(3))[:last]


def loss(started, detected, ended=None, flow=9.0, kind="burst", sector="North"):
    why = evidence("loss_burst", flow=flow, share=20, onset_at=at(started))
    return Alert("losses", kind, sector, None, at(started), at(detected), ended and at(ended), flow, None, 0.9, why)


def low_pressure(started, detected, rule="low-pressure"):
    return Alert(rule, "pressure", "North", "P1", at(started), at(detected))


def tell(folder, until, *told):
    return [each.id for each in record_live(waves.load_site(folder), told[0].filter, 1, told, at(until))]


def republish(folder):
    with open_lake(waves.load_site(folder)) as lake:
        publish(lake)


def shown(folder, *columns):
    return [tuple(each[column] for column in columns) for each in alerts(folder)]


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    deliver(folder := make_site(tmp_path_factory.mktemp("learnt"), SITE), readings(last="2024-01-19"), "history.csv")
    run(folder, "2024-01-19")
    return folder


@pytest.fixture
def site(learnt, tmp_path):
    return shutil.copytree(learnt, tmp_path / "site")


def test_the_publication_changes_with_a_new_or_a_redone_day_only(site, monkeypatch):
    loaded = waves.load_site(site)
    first = last_publication(loaded)
    republish(site)
    assert last_publication(loaded) == first
    deliver(site, readings("19 05:00"))
    run(site, "2024-01-19")
    redone = last_publication(loaded)
    assert first.until == redone.until == at("20 00:00")
    assert first.version != redone.version
    monkeypatch.setattr(clock, "now", lambda: at("21 09:00"))
    run(site, DAY, NEXT)
    assert last_publication(loaded).until == at("21 00:00")


MUTE = "alert mute when count(pressure) over 6 h every 1 h = 0 per sensor"


@pytest.mark.parametrize("how", [{}, {"slice": "5h", "speed": 1e12}])
def test_a_run_of_today_stops_at_the_present_and_is_done_again_once_over(site, monkeypatch, how):
    (site / "rules.waves").write_text(MUTE)
    deliver(site, readings("20 03:00")[:"2024-01-20 10:00"])
    monkeypatch.setattr(clock, "now", lambda: at("20 11:02"))
    run(site, DAY, **how)
    assert shown(site, "kind", "ended_at") == [("burst", None)]
    assert [case.published.seen_until for case in list_cases(waves.load_site(site))] == [at("20 11:02")]

    monkeypatch.setattr(clock, "now", lambda: at("21 06:00"))
    republish(site)
    assert last_publication(waves.load_site(site)).until == at("20 00:00")
    run(site, "2024-01-19")
    assert last_publication(waves.load_site(site)).until == at("21 00:00")
    (mute,) = (case.alert for case in list_cases(waves.load_site(site)) if case.alert.filter == "mute")
    assert json.loads(mute.evidence)["phrases"] == ["health_check_silent"]


def test_a_run_of_today_goes_as_far_as_an_export_does(site, monkeypatch):
    (site / "rules.waves").write_text(MUTE)
    deliver(site, readings("20 12:00")[:"2024-01-20 16:00"])
    monkeypatch.setattr(clock, "now", lambda: at("20 11:02"))
    run(site, DAY)
    assert shown(site, "kind") == [("burst",)]


def test_a_run_of_today_reports_a_live_alert_and_leaves_it_provisional(site, monkeypatch):
    deliver(site, readings("20 03:00")[:"2024-01-20 10:00"])
    monkeypatch.setattr(clock, "now", lambda: at("20 11:02"))
    (name,) = tell(site, "20 11:00", loss("20 03:00", "20 04:00"))
    assert name in text_of(run(site, DAY).report)
    assert shown(site, "id", "verdict") == [(name, "provisional")]


def test_the_detectors_own_words_give_the_batch_layers_alerts(site, tmp_path, monkeypatch):
    table = readings("20 03:00")
    table.loc["2024-01-20 10:00":"2024-01-20 11:00", "P1"] -= 2.5
    deliver(site, table)
    other, words, commit = shutil.copytree(site, tmp_path / "other"), [], Days.commit
    with monkeypatch.context() as patch:
        patch.setattr(Days, "commit", lambda *given: words.extend(given[2][ALERTS].to_pylist()) or commit(*given))
        run(other, DAY, slice="6h")
    new = [
        name
        for row in words
        for name in tell(site, f"{row.pop(END).astimezone(ZoneInfo(ZONE)):%d %H:%M}", Alert(**row))
    ]
    assert sorted(new) == sorted(each["id"] for each in alerts(other))
    assert alerts(site) == [{**each, "verdict": "provisional", "layer": "speed"} for each in alerts(other)]
    live, batch = ([case.published.shown_until for case in list_cases(waves.load_site(each))] for each in (site, other))
    assert live == batch == [at("21 00:00"), at("20 11:15")]
    run(site, DAY)
    assert alerts(site) == alerts(other)


@pytest.mark.parametrize(
    "live", [loss("20 01:00", "20 02:00"), loss("20 04:00", "21 02:00", kind="leak")], ids=["sooner", "next day"]
)
def test_a_match_is_confirmed_with_its_id_and_status(cli, site, live):
    (name,) = tell(site, "21 06:00", live)
    cli("alert", site, name, "--status", "acknowledged")
    assert shown(site, "verdict", "layer") == [("provisional", "speed")]
    deliver(site, readings("20 03:00"))
    assert "1 alert needs action" in text_of(run(site, DAY).report)
    assert shown(site, "id", "kind", "status", "verdict", "layer") == [
        (name, "burst", "acknowledged", "confirmed", "batch")
    ]
    history = cli("alert", site, name).out
    assert "raised live" in history
    assert f"run of {DAY}" in history


def test_one_raised_just_before_midnight_waits_for_the_next_day(site):
    (name,) = tell(site, "21 06:00", loss("20 22:00", "20 23:00"))
    deliver(site, readings("21 00:00"))
    assert "too near midnight" in text_of(run(site, DAY).report)
    assert tell(site, "21 07:00", loss("21 00:00", "21 01:00")) == []
    run(site, NEXT)
    assert shown(site, "id", "verdict") == [(name, "confirmed")]


def test_false_alerts_are_retracted_and_tomorrows_are_left_alone(site):
    make_site(site, SITE, 'language = "fr"')
    (false,) = tell(site, "21 06:00", loss("20 10:00", "20 11:00"))
    tell(site, "21 06:00", low_pressure("20 10:00", "20 10:15"))
    (later,) = tell(site, "21 06:00", loss("21 01:00", "21 02:00", sector="South"))
    deliver(site, readings().drop(pd.Timestamp("2024-01-20 10:00", tz=ZONE)))
    report = text_of(run(site, DAY).report)
    expected = [("retracted", "batch"), ("retracted", "batch"), ("provisional", "speed")]
    assert shown(site, "verdict", "layer") == expected
    assert "2 alertes émises en direct ont été retirées" in report
    assert false in report
    assert later not in report
    assert tell(site, "21 07:00", loss("20 10:00", "20 11:00")) == []
    assert shown(site, "verdict", "layer") == expected
    # A real burst does not become the false one's heir.
    assert tell(site, "21 08:00", loss("21 05:00", "21 08:00"))


def test_an_earlier_days_report_does_not_tell_a_later_retraction(site):
    (name,) = tell(site, "21 12:00", loss("21 10:00", "21 11:00"))
    deliver(site, readings())
    morning = Morning(waves.load_site(make_site(site, SITE + '[schedule]\nengine = "duckdb"')), date(2024, 1, 21))
    morning.ingest(), morning.replay()
    assert name not in text_of(rewrite_report(morning.site, date(2024, 1, 20)))
    assert "retracted by the morning run Burst" in text_of(rewrite_report(morning.site))


@pytest.mark.parametrize(
    ("live", "silent", "why", "verdict"),
    [
        (loss("20 03:00", "20 04:00"), "F2", "the sector could not be assessed", "confirmed"),
        (low_pressure("20 03:00", "20 03:15"), "P1", "too few usable readings", "retracted"),
    ],
)
def test_without_the_data_to_tell_it_stays_provisional_until_they_come(site, live, silent, why, verdict):
    (name,) = tell(site, "20 05:00", live)
    whole = readings("20 03:00" if verdict == "confirmed" else None)
    holed = whole.copy()
    holed.loc["2024-01-20 02:00":"2024-01-20 23:00", silent] = None
    deliver(site, holed)
    report = text_of(run(site, DAY).report)
    (row,) = (each for each in alerts(site) if each["id"] == name)
    assert row["verdict"] == "provisional"
    assert why in row["evidence"]
    assert all(each in report for each in (why, name, "Provisional", "neither confirmed nor retracted"))
    deliver(site, whole, "late.csv")
    assert why not in text_of(run(site, DAY).report)
    assert (name, verdict) in shown(site, "id", "verdict")


def test_one_that_is_never_judged_does_not_stay_open(site):
    (site / "rules.waves").write_text("alert mine when avg(pressure) over 15 min < nonsense per sensor")
    tell(site, "20 05:00", low_pressure("20 03:00", "20 03:15", "mine"))
    deliver(site, readings(last="2024-01-23"))
    assert "the rule mine did not run" in text_of(run(site, "2024-01-22").report)
    assert shown(site, "verdict", "ended_at") == [("provisional", None)]
    assert "no longer followed" in text_of(run(site, "2024-01-23").report)
    assert shown(site, "verdict", "ended_at") == [("provisional", pd.Timestamp("2024-01-20 05:00", tz=ZONE))]
    assert "no longer followed" not in text_of(run(site, "2024-01-24").report)


def test_the_speed_layer_carries_a_confirmed_alert_on(site, monkeypatch):
    class Found:
        pipe, failed = "p1", False

    monkeypatch.setattr(merge, "locate", lambda *_: Found)
    deliver(site, readings("20 03:00"))
    run(site, DAY)
    ((name, detected),) = shown(site, "id", "detected_at")
    going = loss("20 03:00", f"{detected:%d %H:%M}", flow=14)
    assert tell(site, "21 02:00", going) == []
    republish(site)
    columns = "id", "verdict", "layer", "pipe", "flow_m3h", "ended_at"
    assert shown(site, *columns) == [(name, "confirmed", "speed", "p1", 14, None)]
    tell(site, "21 05:00", replace(going, ended_at=at("20 23:00")))
    run(site, DAY)
    assert shown(site, "layer", "ended_at") == [("speed", pd.Timestamp("2024-01-20 23:00", tz=ZONE))]
    run(site, NEXT)
    assert shown(site, "layer", "ended_at") == [("batch", None)]


def test_the_batch_layers_end_stands_unless_the_loss_comes_back(site):
    table = readings("20 03:00")
    table["2024-01-20 09:00":] = readings()["2024-01-20 09:00":]
    deliver(site, table)
    run(site, DAY)
    (ended,) = alerts(site)
    word = loss("20 03:00", f"{ended['detected_at']:%d %H:%M}", flow=10)
    tell(site, "21 03:00", replace(word, volume_m3=240))
    assert alerts(site) == [ended]
    assert ended["ended_at"]
    tell(site, "21 04:00", replace(word, volume_m3=70))
    republish(site)
    assert shown(site, "id", "ended_at", "layer") == [(ended["id"], None, "speed")]


def test_a_word_given_during_a_publication_is_not_lost(site, monkeypatch):
    changes, names = merge._Merger.changes, []

    def interrupted(*arguments):
        if not names:
            names.extend(tell(site, "21 06:00", loss("20 04:00", "20 09:00"), loss("21 01:00", "21 02:00", flow=3)))
            names.extend(tell(site, "21 06:00", loss("20 04:00", "20 05:00", sector="South")))
        return changes(*arguments)

    monkeypatch.setattr(merge._Merger, "changes", interrupted)
    deliver(site, readings("20 03:00"))
    run(site, DAY)
    assert dict(shown(site, "id", "verdict")) == dict(
        zip(names, ("confirmed", "provisional", "retracted"), strict=True)
    )


def test_work_and_dismissals_apply_to_live_alerts(cli, site):
    def pending():
        return [each["id"] for each in json.loads(cli("alerts", site, "--needs-action", "--format", "json").out)]

    first = tell(site, "20 08:00", loss("20 01:00", "20 02:00", "20 04:00"))
    cli("alert", site, *first, "--status", "dismissed")
    tell(site, "21 02:00", loss("21 01:00", "21 02:00"))
    flush = tell(site, "21 02:00", loss("21 01:00", "21 02:00", sector="South"))
    assert pending() == flush
    cli("work", "add", site, "--sector", "South", "--from", "2024-01-21 01:00", "--until", "03:00")
    assert pending() == []
    assert {each for (each,) in shown(site, "explained_by")} == {None, *first, "W-1"}
    tell(site, "21 10:00", loss("21 01:00", "21 02:00", sector="South"))
    assert pending() == flush


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_the_triplestore_has_both_layers_provenance(site, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: at("21 05:00"))
    tell(site, "21 05:00", loss("20 01:00", "20 02:00"), loss("20 10:00", "20 11:00", sector="South"))
    tell(site, "21 05:00", low_pressure("21 01:00", "21 01:15"))
    monkeypatch.setattr(clock, "now", lambda: at("21 06:00"))
    deliver(site, readings("20 03:00"))
    run(site, DAY)
    graph = rdflib.Graph().parse(data=ask_store(waves.load_site(site), "CONSTRUCT WHERE { ?s ?p ?o }"))
    conforms, _, report = pyshacl.validate(graph, shacl_graph=str(ONTOLOGY / "shapes.ttl"))
    assert conforms, report
    query = """SELECT ?filter ?event ?wall ?how ?day ?judged {
        ?alert prov:wasGeneratedBy [ waves:inLayer waves:Speed ; prov:wasAssociatedWith ?filter ;
                                     waves:eventTime ?event ; prov:endedAtTime ?wall ]
        OPTIONAL { ?alert ?how [ waves:runDay ?day ] ; waves:judgedAt ?judged }
    } ORDER BY ?event"""
    rows = ask_store(waves.load_site(site), query)["results"]["bindings"]
    ends = [
        [cell["value"].split("#")[-1].split("/")[-1].removeprefix("2024-01-") for cell in row.values()] for row in rows
    ]
    assert list(map(set, ends)) == [
        {"F-losses", "20T01:00:00Z", "21T04:00:00Z", "confirmedBy", "20", "21T05:00:00Z"},
        {"F-losses", "20T10:00:00Z", "21T04:00:00Z", "retractedBy", "20", "21T05:00:00Z"},
        {"F-low-pressure", "21T00:15:00Z", "21T04:00:00Z"},
    ]
