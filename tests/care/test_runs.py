import subprocess
import sys
from datetime import date, time

import pytest

import waves
from tests.sites import TOWN, deliver, make_site, run, town_flows
from waves import clock
from waves.care.morning import morning_state
from waves.runs import Recorder, recent_runs
from waves.schedule import Morning

DAY = date(2024, 1, 2)
FLOWS = town_flows(last="2024-01-02").assign(Home=0.5)


@pytest.fixture
def site(tmp_path):
    body = TOWN.replace("[sensors]", '[sensors]\nHome = { measures = "volume", unit = "m3", customer = true }')
    return waves.load_site(make_site(tmp_path, body + '[schedule]\nengine = "duckdb"'))


@pytest.fixture
def at(site, monkeypatch):
    def state(hour, minute, details=False):
        monkeypatch.setattr(clock, "now", lambda: site.calendar.at(date(2024, 1, 3), time(hour, minute)))
        return morning_state(site, details)

    return state


def steps(recorded):
    return [f"{step.name} {step.outcome}" for step in recorded.steps]


def test_a_morning_with_no_run(site, at):
    states = [at(5, 0), at(6, 5), at(6, 30), at(9, 1)]
    assert [each.state for each in states] == ["not_due", "not_due", "never_started", "never_started"]
    assert [each.late for each in states] == [False, False, False, True]
    assert not site.var.exists()


def test_a_morning_is_scheduled_once_something_ran_the_last(site, at):
    assert not at(5, 0).scheduled
    for day, scheduled in ((date(2023, 12, 1), False), (date(2024, 1, 1), True)):
        with Recorder(site, day, day, "duckdb").step("report"):
            pass
        assert at(5, 0).scheduled is scheduled


def test_the_tasks_and_retries_of_a_dag_run_are_one_run(site, at):
    def task():
        return Morning(site, DAY, "scheduled__2024-01-03")

    deliver(site.folder, FLOWS[:"2024-01-01"], "first.csv")
    deliver(site.folder, FLOWS["F1"], "one.csv")
    for minute in (0, 1):
        at(6, minute)
        assert not task().may_start()
    waiting = at(6, 2)
    assert (waiting.state, waiting.awaited, waiting.awaited_count) == ("waiting", ["F2"], 2)
    assert at(6, 30).state == "stopped"

    deliver(site.folder, FLOWS)
    assert task().may_start()
    assert (at(6, 31).state, at(6, 31).awaited_count) == ("running", 0)
    with pytest.raises(MemoryError), Recorder(site, DAY, DAY, "duckdb", task().scheduler_run).step("ingest"):
        assert (at(8, 0).state, at(8, 0).step) == ("running", "ingest")
        raise MemoryError("none left")
    assert (at(8, 1).state, at(8, 1).cause, at(8, 1, True).cause) == ("failed", None, "MemoryError: none left")

    at(9, 5)
    task().ingest(), task().replay(), task().publish(), task().report()
    done = at(12, 0)
    assert (done.state, done.late, done.ready_at.time()) == ("done", True, time(9, 5))
    (recorded,) = recent_runs(site, 5)
    assert steps(recorded) == [
        "wait done",
        "ingest failed",
        "ingest done",
        "replay done",
        "publish done",
        "report done",
    ]


def test_each_waves_run_is_recorded_and_a_rerun_does_not_make_the_morning_late(site, at, monkeypatch):
    monkeypatch.setenv("USER", "duty")
    deliver(site.folder, FLOWS)
    for hour in (7, 11):
        at(hour, 0)
        run(site.folder, "2024-01-02")
    with pytest.raises(waves.InputError):
        run(site.folder, "2024-02-01")
    failed, _, first = recent_runs(site, 5)
    assert (first.author, first.engine, first.outcome, len(first.steps)) == ("duty", "duckdb", "done", 4)
    assert steps(failed) == ["ingest done", "replay failed"] and "has not begun" in failed.steps[-1].cause
    assert (at(12, 0).state, at(12, 0).late) == ("done", False)


def test_a_killed_run_is_not_shown_as_running(site):
    script = """import datetime, sys, waves, waves.runs
with waves.runs.Recorder(waves.load_site(sys.argv[1]), *[datetime.date(2024, 1, 2)] * 2, "spark").step("replay"):
    print(flush=True), input()"""
    with subprocess.Popen([sys.executable, "-c", script, site.folder], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        assert recent_runs(site, 1)[0].outcome == "running"
        process.kill()
    (killed,) = recent_runs(site, 1)
    assert (killed.outcome, killed.steps[0].process) == ("stopped", process.pid)
    Morning(site, DAY).ingest()
    assert recent_runs(site, 2)[1] == killed
    assert not any((site.var / "running").iterdir())


def test_a_damaged_record_stops_neither_a_run_nor_the_console(site, caplog):
    deliver(site.folder, FLOWS)
    site.var.mkdir()
    (site.var / "runs.sqlite").write_bytes(b"not a database" * 100)
    assert run(site.folder, "2024-01-02").report.exists()
    assert "is not recorded" in caplog.text
    assert morning_state(site).step is None
